"""The table of results."""

from __future__ import annotations

import math
from dataclasses import dataclass

from bench.estimate import Estimate

MET, NOT_SHOWN, MISSED = "met", "not shown", "MISSED"


@dataclass(frozen=True)
class Row:
    """A row with no limit is there for comparison."""

    measure: str
    result: Estimate
    unit: str
    at_most: float = math.inf
    at_least: float = -math.inf
    note: str = ""

    def target(self) -> str:
        if -math.inf < self.at_least < self.at_most < math.inf:
            return f"{self.at_least:g}-{self.at_most:g} {self.unit}"
        if self.at_most < math.inf:
            return f"<= {self.at_most:g} {self.unit}"
        return f">= {self.at_least:g} {self.unit}" if self.at_least > -math.inf else ""

    def met(self) -> str:
        if not self.target():
            return ""
        if self.at_least <= self.result.low and self.result.high <= self.at_most:
            return MET
        if self.result.high < self.at_least or self.at_most < self.result.low:
            return MISSED
        return NOT_SHOWN


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.{3 + (1 <= value < 2)}g}"


def _result(row: Row) -> str:
    value, low, high = map(_number, (row.result.value, row.result.low, row.result.high))
    return f"{value} {row.unit}" + (f" ({low} to {high})" if low != high else "")


_COLUMNS = "  {:<56} {:<11} {:<31} {:<9} {}"
HEADER = _COLUMNS.format("Measure", "Target", "Result (95% interval)", "Outcome", "").rstrip()


def render(row: Row) -> str:
    return _COLUMNS.format(row.measure, row.target(), _result(row), row.met(), row.note).rstrip()
