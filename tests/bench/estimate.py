"""Figures with their 95% confidence intervals. A sample is the result of one round."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from analysis.interval import Estimate, ratio

__all__ = [
    "Estimate",
    "difference",
    "exact",
    "less",
    "mean",
    "median",
    "median_ratio",
    "over",
    "percentile",
    "quotient",
    "ratio",
]


def exact(value: float) -> Estimate:
    """For a single reading, or the worst of many."""
    return Estimate(value, value, value)


def mean(samples: Sequence[float]) -> Estimate:
    """Of samples that cannot be negative."""
    return ratio(samples, [1] * len(samples))


def difference(ours: Sequence[float], peers: Sequence[float]) -> Estimate:
    """The mean, over the rounds."""
    shift = 100 * max(*ours, *peers)
    shifted = mean([shift + our - peer for our, peer in zip(ours, peers)])
    return Estimate(*(bound - shift for bound in shifted))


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


def percentile(samples: Sequence[float], percent: float) -> Estimate:
    """The interval lies between ranks, and has no upper end if the samples are too few for one."""
    ordered, share = sorted(samples), percent / 100
    rank = len(ordered) * share
    margin = 1.96 * math.sqrt(rank * (1 - share))
    low, high = max(0, math.floor(rank - margin) - 1), math.ceil(rank + margin) - 1
    return Estimate(
        ordered[math.ceil(rank) - 1],
        ordered[low],
        ordered[high] if high < len(ordered) else math.inf,
    )


def quotient(ours: Estimate, peer: Estimate) -> Estimate:
    """Of two figures that share no rounds. The interval errs on the wide side."""
    return Estimate(ours.value / peer.value, ours.low / peer.high, ours.high / peer.low)


def _margin(estimate: Estimate) -> float:
    return estimate.high - estimate.value


def less(one: Estimate, other: Estimate) -> Estimate:
    """The difference of two independent figures, whose errors are normal."""
    value, margin = one.value - other.value, math.hypot(_margin(one), _margin(other))
    return Estimate(value, value - margin, value + margin)


def over(one: Estimate, other: Estimate) -> Estimate:
    """The quotient of two such figures."""
    value = one.value / other.value
    margin = value * math.hypot(_margin(one) / one.value, _margin(other) / other.value)
    return Estimate(value, max(0, value - margin), value + margin)
