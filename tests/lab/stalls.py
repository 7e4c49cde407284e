"""Reads what cosched-allreduce and the injector record, and works out what the noise cost.

Everything is measured over the whole periods that a trace covers, so that each run has the same
share of favored span and window.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from lab.errors import LabError

Nanoseconds = npt.NDArray[np.int64]

STALL_NS = 500_000  # a step that is this much longer than the median has stalled


@dataclass(frozen=True)
class Schedule:
    """One favored span at the start of each period. The default is class90's."""

    period_ns: int = 1_000_000_000
    favored_ns: int = 900_000_000

    def favored_until(self, time_ns: Nanoseconds) -> Nanoseconds:
        """How much favored time has passed between the epoch and each instant."""
        periods, position_ns = np.divmod(time_ns, self.period_ns)
        return np.asarray(periods * self.favored_ns + np.minimum(position_ns, self.favored_ns))


@dataclass(frozen=True)
class Trace:
    """The steps of one run of cosched-allreduce. In the lab, CLOCK_REALTIME is grid time."""

    start_ns: Nanoseconds
    duration_ns: Nanoseconds
    iterations: int
    realtime_percent: tuple[float, float]  # of steps, for the least and the most favored rank

    @staticmethod
    def parse(text: str) -> Trace:
        lines = text.splitlines()
        if lines[:1] != ["# cosched-allreduce trace 1"]:
            raise LabError("this is not a version 1 trace of cosched-allreduce")
        header = {line.split()[1]: line.split()[2:] for line in lines if line.startswith("#")}
        steps = np.loadtxt(lines, dtype=np.int64, ndmin=2)
        least, most = map(float, header["realtime_percent"])
        return Trace(steps[:, 0], steps[:, 1], int(header["iterations"][0]), (least, most))


@dataclass(frozen=True)
class Bursts:
    """When each burst of noise fell due, and when it was done (0 for never)."""

    due_ns: Nanoseconds
    done_ns: Nanoseconds

    @staticmethod
    def parse(text: str) -> Bursts:
        """Takes the file of `cosched noise inject --bursts`, or of several, joined."""
        rows = [line.split() for line in text.splitlines() if line[:1].isdigit()]
        table = np.array(rows, dtype=np.int64).reshape(-1, 2)
        return Bursts(table[:, 0], table[:, 1])


@dataclass(frozen=True)
class Cost:
    """Shares are fractions of 1."""

    seconds: float
    steps_per_second: float
    median_ns: int
    lost_in_favored_span: float  # of the favored time
    lost_overall: float
    noise_done: float  # of the bursts that fell due, while the job was still running


def cost(trace: Trace, bursts: Bursts, schedule: Schedule) -> Cost:
    end_ns = trace.start_ns + trace.duration_ns
    first = -(-int(trace.start_ns[0]) // schedule.period_ns)
    periods = int(end_ns[-1]) // schedule.period_ns - first
    if periods < 1:
        raise LabError("the trace covers no whole period")
    from_ns, to_ns = first * schedule.period_ns, (first + periods) * schedule.period_ns

    # A stall loses the time by which it outlasts the median step. One that crosses a boundary is
    # shared between the favored span and the window.
    median_ns = int(np.median(trace.duration_ns))
    stalled = trace.duration_ns > median_ns + STALL_NS
    lost_from_ns = np.clip(trace.start_ns[stalled] + median_ns, from_ns, to_ns)
    lost_to_ns = np.clip(end_ns[stalled], from_ns, to_ns)
    lost_favored_ns = schedule.favored_until(lost_to_ns) - schedule.favored_until(lost_from_ns)

    due = (from_ns <= bursts.due_ns) & (bursts.due_ns < to_ns)
    done = due & (bursts.done_ns > 0) & (bursts.done_ns <= to_ns)
    seconds = (to_ns - from_ns) / 1e9
    return Cost(
        seconds=seconds,
        steps_per_second=int(np.sum((from_ns < end_ns) & (end_ns <= to_ns))) / seconds,
        median_ns=median_ns,
        lost_in_favored_span=int(np.sum(lost_favored_ns)) / (periods * schedule.favored_ns),
        lost_overall=int(np.sum(lost_to_ns - lost_from_ns)) / (to_ns - from_ns),
        noise_done=int(np.sum(done)) / int(np.sum(due)) if due.any() else 1.0,
    )
