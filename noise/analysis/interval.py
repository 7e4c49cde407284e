"""95% confidence intervals, from a few independent runs."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

# Student's t for 1 to 10 degrees of freedom.
T_95 = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        digits = 3 if self.value < 10 else 1
        return f"{self.value:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"


def students_t(freedom: int) -> float:
    return T_95[freedom - 1] if freedom <= len(T_95) else 1.96 + 2.7 / freedom


def ratio(ours: Sequence[float], peers: Sequence[float]) -> Estimate:
    """The ratio of the totals. Samples are paired by round, so what a pair shares cancels."""
    value = sum(ours) / sum(peers)
    spread = statistics.stdev(our - value * peer for our, peer in zip(ours, peers))
    margin = students_t(len(ours) - 1) * spread / math.sqrt(len(ours)) / statistics.fmean(peers)
    return Estimate(value, max(0, value - margin), value + margin)
