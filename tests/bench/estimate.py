"""Figures with their 95% confidence intervals. A sample is the result of one round."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

# Student's t for 1 to 10 degrees of freedom.
T_95 = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def exact(value: float) -> Estimate:
    """For a single reading, or the worst of many."""
    return Estimate(value, value, value)


def ratio(ours: Sequence[float], peers: Sequence[float]) -> Estimate:
    """The ratio of the totals. Samples are paired by round, so what a pair shares cancels."""
    value = sum(ours) / sum(peers)
    spread = statistics.stdev(our - value * peer for our, peer in zip(ours, peers))
    freedom = len(ours) - 1
    t = T_95[freedom - 1] if freedom <= len(T_95) else 1.96 + 2.7 / freedom
    margin = t * spread / math.sqrt(len(ours)) / statistics.fmean(peers)
    return Estimate(value, max(0, value - margin), value + margin)


def mean(samples: Sequence[float]) -> Estimate:
    """Of samples that cannot be negative."""
    return ratio(samples, [1] * len(samples))


def median(samples: Sequence[float]) -> Estimate:
    """The interval is the sign test's, which holds for any distribution but needs six samples."""
    ordered, count = sorted(samples), len(samples)
    if count < 6:
        raise ValueError(f"{count} samples are too few for a median's interval")
    outside, ways = 0, 1
    while 40 * (ways := ways + math.comb(count, outside + 1)) <= 2**count:
        outside += 1
    return Estimate(statistics.median(ordered), ordered[outside], ordered[-1 - outside])


def median_ratio(ours: Sequence[float], peers: Sequence[float]) -> Estimate:
    return median([our / peer for our, peer in zip(ours, peers)])
