"""What brief stalls cost, of which only the sums are known. Times are microseconds."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from analysis.overlay import Array, Overlay, ratio, uncovered
from analysis.supersteps import Job

STEAL_US = 1000  # a guess at one theft's length, which Linux does not tell
APART = 1.5  # times what aligned ticks would take

Delay = Callable[[float, float], float]  # of a phase, by its length and its grain


def _rates(overlay: Overlay, causes: Array) -> Array:
    """By node, the share of a mean rank's time."""
    ranks_time = np.array([node.ranks_time / 1000 for node in overlay.nodes])
    return ratio(overlay.brief[:, causes].sum(1), ranks_time).clip(0, 1)


class Ticks:
    """The tick's interrupts on each node, whose CPUs all tick together."""

    def __init__(self, overlay: Overlay, causes: Array) -> None:
        self.synchronized = overlay.synchronized
        self.period = np.array([max(node.tick_period / 1000, 1) for node in overlay.nodes])
        self.phase = np.array([node.tick_phase / 1000 for node in overlay.nodes]) % self.period
        self.rates = _rates(overlay, causes)
        mean = ratio(overlay.brief[:, causes].sum(1), overlay.briefs[:, causes].sum(1))
        # Where a CPU skips ticks, as while its rank sleeps, another CPU of the node may have them.
        self.length = np.clip(
            mean, self.rates * self.period, self.rates * self.period * overlay.ranks
        )

    def cover(self, lengths: Array) -> float:
        """The share of the time that is within its node's length after some node's tick."""
        total = 0.0
        for period in np.unique(self.period):
            its = np.flatnonzero(self.period == period)
            its = its[np.argsort(self.phase[its])]
            phase, length = self.phase[its], np.minimum(lengths[its], period)
            twice = uncovered(np.r_[phase, phase + period], np.r_[length, length])
            total += (twice[len(its) :] if self.synchronized else length).sum() / period
        return min(total, 1)

    def delay(self, job: Job) -> Delay:
        least_slack = np.minimum.reduceat(job.slack, job.first_ranks)

        def of_phase(span: float, grain: float) -> float:
            """Each node has the whole ticks that fit into the phase, and some have one more."""
            whole, part = np.divmod(span, self.period)
            slack = least_slack * grain
            surely = max((whole * self.rates * self.period - slack).max(), 0)
            more = whole * self.rates * self.period + self.length - slack - surely
            if not (late := more > 0).any():
                return float(surely)
            chance = self.cover(part * late)
            return float(surely + min(chance * more.max(), (more * part / self.period)[late].sum()))

        return of_phase


def _ticking(overlay: Overlay) -> Array:
    return overlay.of_kind("tick") & all(node.tick_period for node in overlay.nodes)


def ticks_apart(overlay: Overlay) -> bool:
    """Whether the nodes' ticks would take clearly less of the time if they were aligned."""
    ticks = Ticks(overlay, _ticking(overlay))
    return bool(ticks.cover(ticks.length) > APART * (ticks.length / ticks.period).max())


def unions(overlay: Overlay) -> Array:
    """By cause, the share of the time in which any rank was in a brief stall."""
    shares = np.zeros(len(overlay.causes))
    for column, alone in enumerate(np.eye(len(shares), dtype=bool)):
        if (_ticking(overlay) & alone).any():
            ticks = Ticks(overlay, alone)
            shares[column] = ticks.cover(ticks.length)
        else:
            shares[column] = 1 - np.prod((1 - _rates(overlay, alone)) ** overlay.ranks)
    return shares


def _at_random(job: Job, by_node: Array, length: float) -> Delay:
    """For stalls of one length that strike each rank independently."""
    slack = job.slack[job.by_slack]
    rates = np.repeat(by_node, np.diff(job.first_ranks, append=len(slack)))[job.by_slack]
    sums, lead = rates.cumsum(), max(float((rates * (1 - slack) - slack).max()), 0)

    def of_phase(span: float, grain: float) -> float:
        """The busiest rank's own loss, and what the unluckiest of those near it loses beyond."""
        near = max(int(np.searchsorted(slack * grain, length)), 1)
        own = lead if grain else float(rates.max())
        others = max(sums[near - 1] - own, 0) * span
        spread = math.sqrt(2 * math.log(near) * sums[near - 1] / near * span / length)
        beyond = length * -math.expm1(-others / length) * max(spread, 1)
        return float(own * span + min(beyond, others))

    return of_phase


def cost(overlay: Overlay, job: Job, causes: Array, longer: float) -> float:
    """The share of the job's time, if the stalls are LONGER times their mean, and as much rarer."""
    ticking, stolen = _ticking(overlay) & causes, overlay.of_kind("steal") & causes
    others = causes & ~ticking & ~stolen
    mean = overlay.brief[:, others].sum() / max(overlay.briefs[:, others].sum(), 1)
    delays = [
        Ticks(overlay, ticking).delay(job),
        _at_random(job, _rates(overlay, stolen), STEAL_US * longer),
        _at_random(job, _rates(overlay, others), max(mean, 0.001) * longer),
    ]
    lost = work = 0.0
    for count, phases in job.supersteps:
        for span, grain in phases:
            late = 0.0
            for _ in range(3):  # a phase that is late meets more stalls
                late = sum(delay(span + late, grain) for delay in delays)
            lost, work = lost + count * late, work + count * span
    return lost / (lost + work)
