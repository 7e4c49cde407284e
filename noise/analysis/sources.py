"""Noise as the simulator takes it: independent sources, each with one length."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from analysis.command import PROGRAMS, Failure

if TYPE_CHECKING:
    from analysis.series import Series

ENGINE = PROGRAMS / "cosched-simulate"
REGULAR = 0.8  # gaps that vary less than this, over their mean, count as periodic; Poisson has 1


class Source(NamedTuple):
    gap: float  # nanoseconds, on each CPU
    length: float
    poisson: bool
    hard: bool

    def load(self) -> float:
        return self.length / self.gap


def of_signature(text: str) -> Source:
    parsed = subprocess.run([ENGINE, text], capture_output=True, text=True)
    if parsed.returncode != 0:
        raise Failure(parsed.stderr.strip().removeprefix("cosched: "), 2)
    gap, length, poisson, hard = map(int, parsed.stdout.split())
    return Source(gap, length, bool(poisson), bool(hard))


def of_traces(everything: Sequence[Series]) -> list[Source]:
    """A source for each doubling of length, and for what priority can defer and cannot."""
    import numpy as np  # a signature needs none

    totals: dict[int, np.typing.NDArray[np.float64]] = {}
    for series in everything:
        kinds = np.log2(np.maximum(series.lengths, 1000)).astype(int) * 2 + series.deferrable()
        for kind in np.unique(kinds):
            mine = kinds == kind
            gaps, count = np.diff(series.starts[mine]), int(mine.sum())
            regular = count > 3 and gaps.std() < REGULAR * gaps.mean()
            its = [count, series.lengths[mine].sum(), count * regular]
            totals[int(kind)] = totals.get(int(kind), np.zeros(3)) + its
    span = sum(series.span for series in everything)
    return [
        Source(float(span / count), float(lost / count), bool(regular < count / 2), kind % 2 == 0)
        for kind, (count, lost, regular) in totals.items()
    ]
