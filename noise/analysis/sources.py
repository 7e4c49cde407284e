"""Noise as the simulator takes it: independent sources, each with one length."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from analysis.command import PROGRAMS, Failure

if TYPE_CHECKING:
    from analysis.series import Series
    from analysis.text import Numbers

ENGINE = PROGRAMS / "cosched-simulate"
REGULAR = 0.8  # gaps that vary less than this, over their mean, count as periodic; Poisson has 1


class Source(NamedTuple):
    gap: float  # nanoseconds, on each CPU that it strikes
    length: float
    poisson: bool
    hard: bool
    tick: float = 0  # the period of the timer tick, if it comes only on that
    bound: bool = False  # to its CPU, so that a spare core cannot take it
    of_node: bool = False  # it strikes one CPU of a node, however many that has
    nodes: tuple[float, float] = (0, 1)  # the part of the machine that has it
    width: float = 1  # how many CPUs it keeps busy meanwhile, if it is of a node
    lump: float = 0  # if its events come in spells, the work of one, which a class defers as one
    of_process: bool = False  # so that a spare core can take it, even if it is hard

    def load(self) -> float:
        return self.length / self.gap

    def work(self, cpus: int) -> float:
        """Its load on all CPUs of a node together."""
        return self.load() * (min(self.width, cpus) if self.of_node else cpus)

    def lumped(self) -> Source:
        return self._replace(gap=self.lump / self.load(), length=self.lump) if self.lump else self


def of_signature(text: str) -> Source:
    parsed = subprocess.run([ENGINE, text], capture_output=True, text=True)
    if parsed.returncode != 0:
        raise Failure(parsed.stderr.strip().removeprefix("cosched: "), 2)
    gap, length, poisson, hard = map(int, parsed.stdout.split())
    is_tick = hard and not poisson and round(1e9 / gap) in (100, 250, 300, 1000)
    return Source(gap, length, bool(poisson), bool(hard), gap if is_tick else 0)


def of_traces(
    everything: Sequence[Series], long_ones: bool = True, weights: Sequence[Numbers] | None = None
) -> list[Source]:
    """A source for each doubling of length, and for each nature of detour.

    WEIGHTS says how often each detour counts, in a resampled trace.
    """
    import numpy as np  # a signature needs none

    from analysis import ticks

    totals: dict[tuple[int, float], Numbers] = {}
    for index, series in enumerate(everything):
        period, locked = ticks.find(series)
        sizes = np.log2(np.maximum(series.lengths, 1000)).astype(int)
        soft = series.deferrable(long_ones)
        realtime = series.of_processes() & ~soft
        kinds = sizes * 16 + realtime * 8 + locked * 4 + series.bound() * 2 + soft
        counts = weights[index] if weights else np.ones(len(kinds))
        for kind in np.unique(kinds[counts > 0]):
            mine = kinds == kind
            gaps, count = np.diff(series.starts[mine]), counts[mine].sum()
            regular = len(gaps) >= 3 and gaps.std() < REGULAR * gaps.mean()
            its = [count, series.lengths[mine] @ counts[mine], count * regular]
            key = int(kind), period if kind & 4 else 0
            totals[key] = totals.get(key, np.zeros(3)) + its
    span = sum(series.span for series in everything)
    return [
        Source(
            float(span / count),
            float(lost / count),
            bool(regular < count / 2),
            not kind & 1,
            tick,
            bool(kind & 2),
            of_process=bool(kind & 8),
        )
        for (kind, tick), (count, lost, regular) in totals.items()
    ]
