"""Tells when records or traces are too thin to predict from, and how much more it takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from analysis import engine
from analysis.engine import Setting

WIDEST = 5  # an interval whose ends differ by a larger factor says nothing
MOST_DOUBLINGS = 24
FIGURES = (
    "slowdown interval plain_slowdown speedup speedup_interval starvation curves recommendation"
)


def _says_something(setting: Setting) -> bool:
    """The runs' own scatter is left out, since more data would not narrow it."""
    values = [engine.simulate(setting).slowdown.value]
    for sources in reversed(setting.alternatives):  # the heaviest first
        possible = engine.can_simulate(replace(setting, sources=sources))
        values.append(engine.under(setting, sources) if possible else math.inf)
        if max(values) > WIDEST * min(values):
            return False
    return True


def times_needed(asked: Sequence[Setting], with_more: Callable[[float], Setting]) -> int:
    """1 if the data are enough. WITH_MORE gives the setting with so many times as much of them."""
    for times in (1 << n for n in range(MOST_DOUBLINGS)):
        alternatives = with_more(times).alternatives
        if all(_says_something(replace(each, alternatives=alternatives)) for each in asked):
            break
    return times


def _span(ns: float) -> str:
    units = (("hours", 3600e9), ("minutes", 60e9), ("s", 1e9))
    unit, size = next((each for each in units if ns >= 3 * each[1]), units[-1])
    return f"{math.ceil(ns / size):,} {unit}"


def answer(recorded: float, needed: float, count: int, of: str) -> tuple[dict[str, Any], str]:
    """The times are summed over the COUNT nodes or CPUs."""
    report = {
        **dict.fromkeys(FIGURES.split()),
        "needed": {"time_ns": round(needed), "recorded_ns": round(recorded), "of": of},
    }
    data, verb = ("records", "Watch") if of == "node" else ("traces", "Measure")
    return report, (
        f"The {data} are too thin to predict this machine from. {verb} at least "
        f"{needed / recorded:,.0f} times as much: {_span(needed / count)} on "
        f"{count:,} {of}{'s' * (count > 1)}, or less on more {of}s."
    )
