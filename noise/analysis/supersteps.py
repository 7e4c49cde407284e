"""Replays stalls against a job whose ranks all wait for each other. Times are microseconds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from analysis.overlay import Array

TURNS = 16  # that each kind of superstep gets in a replay
LONGEST_GAP = 10**9  # between two stalls, so that a float still holds a part of a microsecond


class Phase(NamedTuple):
    """It ends when every rank has had its CPU for the span, less its own slack."""

    span: float
    grain: float  # the part of the span in which a rank can have slack


class Job(NamedTuple):
    supersteps: list[tuple[float, Sequence[Phase]]]  # how many there are of each kind
    slack: Array  # by rank, as a share of the grain
    by_slack: Array  # the ranks in the order of that
    first_ranks: Array  # by node


def _turns(job: Job, length: float) -> Iterator[tuple[Sequence[Phase], float, int]]:
    """Runs of like supersteps without end: their phases, their period and how many phases."""
    periods = [sum(phase.span for phase in phases) for _, phases in job.supersteps]
    total = sum(count * period for (count, _), period in zip(job.supersteps, periods))
    scale = max(length / TURNS / total, 1 / sum(count for count, _ in job.supersteps))
    owed = [0.5] * len(periods)
    while True:
        for kind, (count, phases) in enumerate(job.supersteps):
            whole, owed[kind] = divmod(owed[kind] + count * scale, 1)
            if whole:
                yield phases, periods[kind], int(whole) * len(phases)


def replay(job: Job, at: Array, length: Array, rank: Array, slack: Array) -> Array:
    """By how much each stall puts off the end of a phase. They are in the order of their starts."""
    delays = [0.0] * len(at)
    starts = np.diff(at, prepend=at[:1]).clip(0, LONGEST_GAP).cumsum(dtype=float).tolist()
    turns = _turns(job, starts[-1] if starts else 0)
    phases, period, left = next(turns)
    begin = end = -period / 2
    span = grain = 0.0
    done: dict[int, float] = {}  # when each rank that was stalled in this phase has done its work
    outlasting: list[tuple[int, float, int, float]] = []  # stalls of ranks that were only waiting

    stalls = zip(starts, length.astype(float).tolist(), rank.tolist(), slack.tolist())
    for index, (start, lasts, who, spare) in enumerate(stalls):
        while start >= end:
            if not left:
                phases, period, left = next(turns)
            if not outlasting:
                quiet = min(int((start - end) / period), (left - 1) // len(phases))
                end += quiet * period
                left -= quiet * len(phases)
            left -= 1
            span, grain = phases[left % len(phases)]
            begin, end, done = end, end + span, {}
            for earlier, until, its_rank, its_slack in outlasting:
                done[its_rank] = finish = max(until, begin) + span - its_slack * grain
                if finish > end:
                    delays[earlier] += finish - end
                    end = finish
            outlasting = []
        finish = done.get(who) or begin + span - spare * grain
        if start < finish:
            done[who] = finish = finish + lasts
            if finish > end:
                delays[index] = finish - end
                end = finish
        elif start + lasts > end:
            outlasting.append((index, start + lasts, who, spare))
    for earlier, until, _, spare in outlasting:
        late = max(until - spare * grain - end, 0)
        delays[earlier] += late
        end += late
    return np.array(delays)
