"""The noise of one CPU, whichever tool has measured it. Times are nanoseconds."""

from __future__ import annotations

from dataclasses import dataclass, field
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

    @staticmethod
    def of(node: str, cpu: str, span: float, starts: Numbers, lengths: Numbers) -> Series:
        unknown = np.zeros(len(lengths), np.int16)
        lost, longest = float(lengths.sum()), float(lengths.max(initial=0))
        return Series(node, cpu, span, lost, longest, len(lengths), starts, lengths, unknown)

    def has_detours(self) -> bool:
        return self.timed and len(self.lengths) == self.count

    def deferrable(self) -> npt.NDArray[np.bool_]:
        if not self.names_causes:
            return self.lengths >= LONG_NS
        return np.asarray(np.array([cause.deferrable for cause in self.causes])[self.cause_numbers])
