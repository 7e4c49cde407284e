"""Reads the `trial` object of a step's record."""

from __future__ import annotations

from typing import Any, NamedTuple

from analysis import json_file
from analysis.json_file import amount, text


class Trial(NamedTuple):
    value: float | None  # None, as are the next two, if the node can claim nothing
    low: float | None
    high: float | None
    pairs: int
    needed: int
    spoiled: bool
    counts: str | None
    stayed_on: str | None


def parse(data: Any) -> Trial | None:
    if data is None:
        return None
    value = low = high = None
    if any(data[key] is not None for key in ("value", "low", "high")):
        low = json_file.real(data, "low", 1e-6, 1000)
        value = json_file.real(data, "value", low, 1000)
        high = json_file.real(data, "high", value, 1000)
    counts, stayed_on = (text(data, key) or None for key in ("counts", "stayed_on"))
    return Trial(
        value,
        low,
        high,
        amount(data, "pairs"),
        amount(data, "needed_ns"),
        bool(data["spoiled"]),
        counts,
        stayed_on,
    )
