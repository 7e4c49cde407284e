"""Finds the detours that start on the timer tick. Times are nanoseconds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from analysis.text import Numbers

PERIODS = (1e6, 1e9 / 300, 4e6, 1e7)  # that Linux can be built with
TOLERANCE = 20_000
LEAST_TICKS = 20


class Ticks(NamedTuple):
    period: float  # 0 if none is found
    locked: npt.NDArray[np.bool_]  # for each detour


def _distance_to_nearest(starts: Numbers, times: Numbers) -> Numbers:
    after = np.searchsorted(starts, times).clip(1, len(starts) - 1)
    early, late = times - starts[after - 1], times - starts[after]
    return np.where(np.abs(early) < np.abs(late), early, late)


def _in_a_row(starts: Numbers, gap: float) -> npt.NDArray[np.bool_]:
    """Which detours have another that far before them, and another that far after."""
    before, after = (np.abs(_distance_to_nearest(starts, starts + by)) for by in (-gap, gap))
    return np.asarray(np.maximum(before, after) < TOLERANCE)


def find(starts: Numbers) -> Ticks:
    """The clocks of trace and tick drift apart, so each detour is held against ticks near it."""
    none = Ticks(0, np.zeros(len(starts), bool))
    if len(starts) < LEAST_TICKS:
        return none
    ordered = np.sort(starts)
    rows = {period: _in_a_row(ordered, period) for period in PERIODS}
    most = max(row.sum() for row in rows.values())
    # A multiple of the true period fits as well, or better if some ticks are too short to see.
    period = next(period for period, row in rows.items() if row.sum() >= most / 2)
    by_chance = _in_a_row(ordered, period * 0.87).sum()
    if most < max(LEAST_TICKS, len(starts) / 50, 4 * by_chance):
        return none
    distances = _distance_to_nearest(ordered[rows[period]], starts)
    return Ticks(period, np.abs((distances + period / 2) % period - period / 2) < TOLERANCE)
