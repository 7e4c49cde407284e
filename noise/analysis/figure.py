"""What noise cost a step whose ranks' grain and slack are known. Times are microseconds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis import briefs, supersteps
from analysis.bounds import Bounds
from analysis.noise_record import NONE, SECOND_US, Profile
from analysis.overlay import Array, Harm, Laid, Overlay, ratio
from analysis.supersteps import Job, Phase

MOST_STALLS = 250_000  # of the sample in one replay, which bounds its time
MOST_REPLAYED = 12  # causes
FEWEST_SUPERSTEPS = 4  # in a replay of the sample


class Figure(NamedTuple):
    """As in Bounds, the last entry is for all causes. A value is NaN without a replay."""

    low: Array
    value: Array
    high: Array


class Reading(NamedTuple):
    """One way to fill in what a profile leaves open."""

    waits: float  # 0 if only collectives hold the job together, and 1 if every wait does
    coarser: float  # than the mean of their group, the grains
    longer: float  # than their mean, the brief stalls
    rest: str  # what the busiest rank does in MPI: "slack" of others, "work", or a "phase" for all
    slack: float  # the share of a rank's mean slack that it can count on
    shifted: bool  # whether nodes without a common clock are moved apart


LIKELY = Reading(waits=0.5, coarser=1, longer=1, rest="work", slack=1, shifted=True)
MILD = Reading(waits=0, coarser=2, longer=0.25, rest="slack", slack=1, shifted=False)
HARSH = Reading(waits=1, coarser=0.5, longer=4, rest="phase", slack=0.5, shifted=True)


class Ranks:
    """All ranks of the step, node after node."""

    def __init__(self, profiles: Sequence[Profile]) -> None:
        counts = [len(profile.ranks) for profile in profiles]
        self.first = np.cumsum([0, *counts[:-1]])
        self.node = np.repeat(np.arange(len(profiles)), counts)
        self.number, computing, self.taken = np.concatenate([p.ranks for p in profiles]).T
        # Others take their share of the computing and of the waiting alike.
        self.work = np.maximum(computing * (1 - self.taken), 1e-9)
        self.by_slack = np.argsort(-self.work)
        self.busiest = int(self.by_slack[0])
        self.most = float(self.work[self.busiest])
        self.profile = profiles[self.node[self.busiest]]
        self.grains = self._grains()

    def _grains(self) -> list[tuple[float, float]]:
        """The busiest rank's counts and grains, as they would be without its own stalls."""
        time = self.profile.time / 1000
        groups = [(count, ns / 1000) for count, ns in self.profile.grains] or [(1, time)]
        groups.sort(key=lambda group: group[1] / group[0])
        stalled = self.taken[self.busiest] * time
        # The longest grains are short ones with a stall inside, as far as its stalls can explain.
        while len(groups) > 1:
            (count, total), (longer, longer_total) = groups[-2:]
            if (stalled := stalled - longer_total + longer * total / count) < 0:
                break
            groups[-2:] = [(count + longer, (count + longer) * total / count)]
        scale = self.most * time / sum(total for _, total in groups)
        return [(count, scale * total / count) for count, total in groups]

    def job(self, reading: Reading, cost: float, longest: float) -> Job:
        """What is left of the run, beside the work and the COST of noise, is spent in MPI."""
        collectives = sum(count for count, _ in self.grains)
        rest_share = max(1 - self.most - cost, 0)
        rest = rest_share * self.profile.time / 1000 / collectives
        parts = max(self.profile.waits / collectives, 1) ** reading.waits / reading.coarser
        slack = reading.slack * (1 - self.work / self.most)
        if reading.rest == "slack":
            slack = 1 - self.work / (self.most + rest_share)
            slack[self.busiest] = 0

        kinds: list[tuple[float, Sequence[Phase]]] = []
        for count, whole in self.grains:
            span = min(max((whole + rest) / parts, 1), longest)
            grain = span * (whole / (whole + rest))
            phases = {
                "slack": [Phase(span, span)],
                "work": [Phase(span, grain)],
                "phase": [Phase(grain, grain), Phase(span - grain, 0)],
            }
            kinds.append((count * (whole + rest) / span, phases[reading.rest]))
        return Job(kinds, slack, self.by_slack, self.first)

    def typical_grain(self) -> float:
        """The mean by time."""
        return sum(n * grain**2 for n, grain in self.grains) / sum(n * g for n, g in self.grains)

    def slack_of(self, stalls: Laid, slack: Array) -> Array:
        """A stall of no known rank meets no slack."""
        return np.where(stalls.rank == NONE, 0, slack[self.first[stalls.node] + stalls.rank])


def beyond_slack(overlay: Overlay, ranks: Ranks) -> Array:
    """By node and cause, the share of the known stalls' time that outlasts their ranks' slack."""
    slack = ((1 - ranks.work / ranks.most) * ranks.typical_grain()).astype(np.float32)
    beyond, whole = np.zeros((2, overlay.stalled.size))
    for stalls in (overlay.longest, overlay.sample.stalls):
        cells = stalls.node * len(overlay.causes) + stalls.cause
        late = np.maximum(stalls.length.astype(np.float32) - ranks.slack_of(stalls, slack), 0)
        beyond += np.bincount(cells, late, len(beyond))
        whole += np.bincount(cells, stalls.length, len(whole))
    return ratio(beyond, whole, 1).reshape(overlay.stalled.shape)


class _Outcome(NamedTuple):
    harm: Harm  # of the timed stalls
    brief: float

    def cost(self) -> float:
        total = self.harm.total()
        known = float(total._replace(missed=0 * total.missed).share().clip(0, 1)[0])
        return 1 - (1 - known) * (1 - min(float(total.missed[0]), 1)) * (1 - self.brief)


class _Replays:
    def __init__(self, overlay: Overlay, ranks: Ranks) -> None:
        self.overlay, self.ranks = overlay, ranks
        self.sample = overlay.thinned(MOST_STALLS, FEWEST_SUPERSTEPS * ranks.typical_grain())
        self.longest = max(self.sample.time or overlay.time, 1) / FEWEST_SUPERSTEPS
        self.shifts = np.random.default_rng(0).integers(SECOND_US, size=len(overlay.nodes))

    def run(self, reading: Reading, cost: float, causes: Array) -> _Outcome:
        overlay, ranks = self.overlay, self.ranks
        job = ranks.job(reading, cost, self.longest)

        def charge(stalls: Laid) -> Array:
            at, chosen = stalls.at, np.flatnonzero(causes[stalls.cause])
            if reading.shifted and not overlay.synchronized:
                at = at - at % SECOND_US + (at + self.shifts[stalls.node]) % SECOND_US
                chosen = chosen[np.argsort(at[chosen])]
            its = stalls.only(chosen)
            nameless = -1 - (its.node * len(causes) + its.cause)
            rank = np.where(its.rank == NONE, nameless, ranks.first[its.node] + its.rank)
            delays = np.zeros(len(at))
            slack = ranks.slack_of(its, job.slack)
            delays[chosen] = supersteps.replay(job, at[chosen], its.length, rank, slack)
            return delays

        harm = Harm._make(part * causes for part in overlay.harm(self.sample, charge))
        return _Outcome(harm, briefs.cost(overlay, job, causes, reading.longer))


def _shares(overlay: Overlay, outcome: _Outcome) -> Array:
    """The cost as it is charged to each cause, and in all."""
    brief = overlay.brief.sum(0) / max(overlay.brief.sum(), 1) * outcome.brief
    return np.array([*(outcome.harm.share() + brief), outcome.cost()])


def find(overlay: Overlay, ranks: Ranks, bounds: Bounds) -> Figure:
    replays, everything = _Replays(overlay, ranks), np.ones(len(overlay.causes), bool)
    least, most = float(bounds.low[-1]), float(bounds.high[-1])
    cost = least
    for _ in range(2):  # the time in MPI and the cost depend on each other
        cost = min(max(replays.run(LIKELY, cost, everything).cost(), least), most)
    likely, mild, harsh = (replays.run(each, cost, everything) for each in (LIKELY, MILD, HARSH))
    charged, total = _shares(overlay, likely), likely.harm.total()

    value = np.r_[np.full(len(everything), math.nan), likely.cost()]
    chance = np.r_[np.zeros(len(everything)), total.chance()]
    order = np.lexsort((-bounds.high[:-1], -charged[:-1]))
    for cause in order[:MOST_REPLAYED]:
        without = replays.run(LIKELY, cost, np.arange(len(everything)) != cause)
        # A shorter run would also meet less of the other causes.
        value[cause] = (likely.cost() - without.cost()) / max(1 - without.cost(), 1e-9)
        saved = total._replace(scatter=total.scatter - without.harm.total().scatter)
        chance[cause] = saved.chance()[0]

    # Where stalls crowd each other, more of them do not cost more in proportion.
    scaled = np.r_[likely.harm.sampled, total.sampled] - np.r_[likely.harm.unscaled, total.unscaled]
    chance += np.abs(scaled) * most**2
    missed = np.r_[likely.harm.missed, total.missed]
    readings = np.array([charged, _shares(overlay, mild), _shares(overlay, harsh)]) - charged
    low = value + readings.min(0) - chance - missed
    high = value + readings.max(0) + chance + np.maximum(bounds.missed - missed, 0)
    if ranks.typical_grain() > replays.longest:
        low = bounds.low
    low, high = np.fmax(low, bounds.low), np.fmin(high, bounds.high)
    return Figure._make(each.clip(bounds.low, bounds.high) for each in (low, value, high))
