"""Traces that were recorded under a class, whose noise has piled up in the windows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from analysis.series import LONG_NS, Schedule, Series
from analysis.text import Numbers

SECOND = 10**9
USUAL_OPENINGS = (0.9e9, 0.94e9, 0.8e9)
PUNCTUAL_NS = 500_000


def in_window(schedule: Schedule, times: Numbers) -> npt.NDArray[np.bool_]:
    """As cosched/core/schedule.c lays the spans out. Times count from the start of a period."""
    position = times % schedule.period
    index = np.minimum(position // SECOND, -(-schedule.favored // schedule.longest) - 1)
    length = np.minimum(schedule.longest, schedule.favored - index * schedule.longest)
    return np.asarray(position - index * SECOND >= length)


def schedule_of(series: Series) -> Schedule | None:
    """Release 1.0.0 did not write the class down, but its windows open on the dot."""
    if series.schedule or series.grid_start is None or not series.has_detours():
        return series.schedule
    long = series.lengths >= LONG_NS
    seconds, positions = np.divmod(series.starts[long] + series.grid_start % SECOND, SECOND)
    lengths = series.lengths[long]
    for opening in USUAL_OPENINGS:
        on_the_dot = len(np.unique(seconds[np.abs(positions - opening) < PUNCTUAL_NS]))
        piled_up = lengths[positions > opening - PUNCTUAL_NS].sum() > lengths.sum() / 2
        if on_the_dot >= max(2, series.span / SECOND * 0.6) and piled_up:
            return Schedule("", SECOND, int(opening), int(opening))
    return None


def split(everything: Sequence[Series]) -> dict[str, Any] | None:
    """The share of the time that was lost in the favored span, and in the window."""
    found = [(series, schedule) for series in everything if (schedule := schedule_of(series))]
    if not found:
        return None
    lost, spans = np.zeros(2), np.zeros(2)
    for series, schedule in found:
        if not series.has_detours():
            continue
        origin = (series.grid_start or 0) % schedule.period
        middles = np.asarray(series.starts + series.lengths / 2 + origin, float)
        inside = in_window(schedule, middles)
        lost += np.bincount(inside, series.lengths, 2)
        samples = in_window(schedule, np.linspace(origin, origin + series.span, 100_000))
        spans += np.bincount(samples, minlength=2) / len(samples) * series.span
    favored, window = np.minimum(lost / np.maximum(spans, 1), 1).tolist()
    schedule = found[0][1]
    return {
        "class": schedule.name or None,
        "period_ns": schedule.period,
        "span_ns": schedule.favored,
        "cpus": len(found),
        "favored_fraction": favored,
        "window_fraction": window,
    }
