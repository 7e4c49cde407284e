"""The noise of one CPU, whichever tool has measured it. Times are nanoseconds."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from analysis.text import Numbers

# With no cause to go by, this much is more than an interrupt takes, and so most likely a task.
LONG_NS = 100_000


class Cause(NamedTuple):
    kind: str  # process, kernel-thread, interrupt or unknown
    name: str
    deferrable: bool


class Schedule(NamedTuple):
    """Of a class; see cosched/core/schedule.h."""

    name: str
    period: int
    favored: int
    longest: int


UNKNOWN = Cause("unknown", "", False)


@dataclass
class Series:
    """For fixed work quanta, a detour is a quantum's excess over the shortest."""

    node: str
    cpu: str
    span: float
    lost: float
    longest: float
    count: int
    starts: Numbers  # from the start of the span; empty if only the totals were kept
    lengths: Numbers
    cause_numbers: npt.NDArray[np.int16]
    causes: list[Cause] = field(default_factory=lambda: [UNKNOWN])
    names_causes: bool = False
    grid_start: int | None = None
    timed: bool = True  # or else the unit is a tick of unknown length
    schedule: Schedule | None = None  # under which the trace says that it was recorded
    quantum: float = 0  # its undisturbed length, if the tool has timed quanta
    tick: float = 0  # the period of the kernel's timer, if the trace says it

    @staticmethod
    def of(node: str, cpu: str, span: float, starts: Numbers, lengths: Numbers) -> Series:
        unknown = np.zeros(len(lengths), np.int16)
        lost, longest = float(lengths.sum()), float(lengths.max(initial=0))
        return Series(node, cpu, span, lost, longest, len(lengths), starts, lengths, unknown)

    def has_detours(self) -> bool:
        return self.timed and len(self.lengths) == self.count

    def without(self, names: Collection[str]) -> Series:
        kept = np.array([cause.name not in names for cause in self.causes])[self.cause_numbers]
        lengths = self.lengths[kept]
        return replace(
            self,
            lost=max(0, self.lost - float(self.lengths[~kept].sum())),
            longest=float(lengths.max(initial=0)),
            count=len(lengths),
            starts=self.starts[kept],
            lengths=lengths,
            cause_numbers=self.cause_numbers[kept],
        )

    def disturbed(self) -> npt.NDArray[np.bool_]:
        """Nearly every quantum has some excess, so only one well above the usual is an event."""
        all_kept = self.quantum and self.count * self.quantum > (self.span - self.lost) / 2
        return np.asarray(self.lengths > (3 * np.median(self.lengths) if all_kept else 0))

    def bound(self) -> npt.NDArray[np.bool_]:
        """Which detours are of a kernel thread that cannot leave its CPU, such as kworker/3:1."""
        bound = [c.kind == "kernel-thread" and bool(re.search(r"/\d", c.name)) for c in self.causes]
        return np.asarray(np.array(bound)[self.cause_numbers])

    def of_processes(self) -> npt.NDArray[np.bool_]:
        return np.asarray(np.array([c.kind == "process" for c in self.causes])[self.cause_numbers])

    def deferrable(self, long_ones: bool = True) -> npt.NDArray[np.bool_]:
        """LONG_ONES is the guess for a trace that names no causes."""
        if not self.names_causes:
            return np.asarray((self.lengths >= LONG_NS) & long_ones)
        return np.asarray(np.array([cause.deferrable for cause in self.causes])[self.cause_numbers])
