"""What a cause really costs a run, from switching it on and off in blocks."""

from __future__ import annotations

import random
import statistics
import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from analysis.interval import students_t
from bench.estimate import Estimate
from lab import LabError

BLOCK_S = 0.48
SETTLING_S = 0.02  # in which a cause that was switched off may still run


class Pair(NamedTuple):
    """One block of each kind, by the system clock."""

    start: float
    end: float
    off_start: float
    off_end: float


def alternate(switch: Callable[[float], None], count: int) -> list[Pair]:
    """Each pair's order is drawn, so that nothing periodic can fall on one kind of block."""
    offs, instants = [random.randrange(2) for _ in range(count)], list[float]()
    start = time.time()
    for block in range(2 * count + 1):
        time.sleep(max(0, start + block * BLOCK_S - time.time()))
        switch(BLOCK_S if block < 2 * count and block % 2 != offs[block // 2] else 0)
        instants.append(time.time())
    return [
        Pair(instants[2 * i], instants[2 * i + 2], *instants[2 * i + off : 2 * i + off + 2])
        for i, off in enumerate(offs)
    ]


def true_cost(pairs: Sequence[Pair], ends: Sequence[float], run_s: float) -> Estimate:
    """The share of the run that would have been saved, had all blocks run at the off blocks' rate.

    A round belongs to the block in which it begins, since a choice by its end would leave out the
    long ones. Those that would usually reach into the next block do not count towards that rate.
    """
    usual_s = statistics.median(end - start for start, end in zip(ends, ends[1:]))

    def rounds(start: float, end: float) -> tuple[int, float]:
        first, last = (min(bisect_left(ends, at), len(ends) - 1) for at in (start, end))
        return last - first, ends[last] - ends[first]

    saved = []
    for pair in pairs:
        count, took_s = rounds(pair.start, pair.end)
        off_count, off_s = rounds(pair.off_start + SETTLING_S, pair.off_end - usual_s)
        if off_count > 0:
            saved.append(took_s - count * off_s / off_count)
    if len(saved) < max(2, len(pairs) / 2):
        raise LabError("the job has stood still in too many of the blocks without the cause")
    shares = [len(pairs) * each / run_s for each in saved]
    value = statistics.fmean(shares)
    margin = students_t(len(shares) - 1) * statistics.stdev(shares) / len(shares) ** 0.5
    return Estimate(value, value - margin, value + margin)
