"""Runs the simulator's engine on one setting. Times are nanoseconds."""

from __future__ import annotations

import functools
import itertools
import math
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from analysis import reach
from analysis.classes import Class
from analysis.command import Failure
from analysis.interval import Estimate, ratio
from analysis.quantity import show_time
from analysis.sources import ENGINE, Source

GLOBAL, BROADCAST, NEIGHBOURS = range(3)  # as in simulate/model.h
HELD, WHOLE, FLOOR, UNTIL_DONE = range(4)  # likewise
RUNS = 5
LATEST = 10e9  # by which deferred work is done
MOST_SOURCES = 256
MOST_SUPERSTEPS = 50_000_000
MOST_EVENTS = 20_000_000
EXACT_GLOBAL_RANKS = 64  # beyond them, only the slowest rank is drawn
MOST_FOLLOWED_RANKS = 4096
MOST_RANK_STEPS = 300_000_000  # supersteps and noise events
MOST_DRAWS = 600_000_000  # for the slowest rank; the engine counts them
SIBLING_COST = 0.3  # of a rank's speed, while a daemon runs on its core's other thread

# What a flip takes from one rank of each node, by the benchmarks large-steady and
# many-threads: a fixed time, and more for each of the node's ranks.
FLIP_COST, FLIP_COST_A_RANK = 100e3, 2e3
HOUSEKEEPING = 700e-6  # the share of that rank's time for looks and audits, by the benchmark peers
FLIPS_APART = 5e6  # with more skew, the nodes' flips count as independent


class Superstep(NamedTuple):
    pattern: int
    grain: float


@dataclass(frozen=True)
class Setting:
    nodes: int
    cpus: int
    supersteps: tuple[Superstep, ...]  # which repeat
    sources: tuple[Source, ...]
    duration: float
    latency: float = 0
    skew: float = 0
    seed: int = 1
    job_class: Class | None = None
    spare: str | None = None  # "core" or "siblings"
    aligned_ticks: bool = False
    spreads: bool = True  # the work that has waited, over a node's CPUs
    long_work: int = HELD
    alternatives: tuple[tuple[Source, ...], ...] = ()  # that the sources may as well have been
    most_draws: int = MOST_DRAWS

    def ending_globally(self) -> Setting:
        """The same cycle of supersteps, turned to end with a global one if it has any."""
        steps = self.supersteps
        end = max((i + 1 for i, step in enumerate(steps) if step.pattern == GLOBAL), default=0)
        return replace(self, supersteps=steps[end:] + steps[:end])

    def grain(self) -> float:
        return sum(step.grain for step in self.supersteps) / len(self.supersteps)

    def exposure(self) -> float:
        """The time of all ranks together in a superstep."""
        return self.nodes * self.cpus * self.grain()

    def load(self, counts: Callable[[Source], object] = lambda _: True) -> float:
        """Of a mean CPU."""
        work = (
            source.work(self.cpus) * len(reach.nodes_of(source.nodes, self.nodes))
            for source in filter(counts, self.sources)
        )
        return sum(work) / self.nodes / self.cpus

    def deferrable_load(self) -> float:
        return self.load(lambda source: not source.hard)


class Outcome(NamedTuple):
    slowdown: Estimate
    overflow_fraction: float  # of the windows: some CPU did not once catch up
    starves: bool  # the windows cannot hold the work even on average
    ranks_simulated: int
    alternatives: tuple[float, ...] = ()  # the slowdown under each


def costs(setting: Setting) -> list[float]:
    """Of each superstep's messages."""
    hops = math.ceil(math.log2(setting.nodes * setting.cpus))
    return [setting.latency * (1 if s.pattern == NEIGHBOURS else hops) for s in setting.supersteps]


def _stays(source: Source) -> bool:
    """A node's daemon can move to a spare CPU, whatever its priority."""
    return source.bound or (source.hard and not source.of_node and not source.of_process)


def _use_spare(setting: Setting) -> Setting:
    hard = tuple(source for source in setting.sources if _stays(source))
    soft = [source for source in setting.sources if not _stays(source)]
    if setting.spare == "siblings":
        felt = (
            each._replace(length=each.length * SIBLING_COST, hard=True, lump=0) for each in soft
        )
        return replace(setting, sources=(*hard, *felt))
    if setting.spare != "core":
        return setting
    if setting.cpus < 2:
        raise Failure("a node of one CPU has none to give up; say --cpus", 2)
    # The others do its share of the job, and what it cannot hold of the daemons' work.
    busy, left = setting.cpus - 1, []
    loads = reach.by_node(soft, setting.nodes, lambda source: source.work(setting.cpus))
    for each in soft:
        load = min(
            loads[node] for node in loads if node in reach.nodes_of(each.nodes, setting.nodes)
        )
        if load > 1:
            left.append(each._replace(gap=each.gap / ((load - 1) / load * setting.cpus / busy)))
    steps = (each._replace(grain=each.grain * setting.cpus / busy) for each in setting.supersteps)
    return replace(setting, cpus=busy, sources=(*hard, *left), supersteps=tuple(steps))


def _own_noise(job_class: Class, cpus: int, skew: float) -> Source:
    """Where it comes at the same instants on all nodes, it is as if every CPU had it."""
    period = min(job_class.period, 1e9) if job_class.reserves else job_class.period
    cost = min(2 * (FLIP_COST + FLIP_COST_A_RANK * cpus) + HOUSEKEEPING * period, period / 2)
    if skew > FLIPS_APART:
        return Source(period * cpus, cost, False, True)
    return Source(period, cost, False, True, period)


def _may_fall_behind(setting: Setting, job_class: Class) -> bool:
    soft = [source.lumped() for source in setting.sources if not source.hard]
    longest = max((source.length for source in soft), default=0)
    work = longest + reach.worst_load(soft, setting.nodes, 1) * job_class.period
    return work > job_class.period * (1 - job_class.duty / 100) / 2


def merge_into_global(setting: Setting, network: list[float]) -> list[tuple[int, float, float]]:
    """Each global superstep takes on those before it, and so their own waiting is left out."""
    merged, grain, cost = [], 0.0, 0.0
    for step, its_cost in zip(setting.supersteps, network):
        grain, cost = grain + step.grain, cost + its_cost
        merged.append((GLOBAL, grain, cost) if step.pattern == GLOBAL else (GLOBAL, 0, 0))
        if step.pattern == GLOBAL:
            grain = cost = 0
    return merged


def can_simulate(setting: Setting) -> bool:
    load = reach.worst_load(setting.sources, setting.nodes, setting.cpus)
    return len(setting.sources) <= MOST_SOURCES and load <= reach.MOST_LOAD


@functools.cache
def _run(text: str) -> str:
    done = subprocess.run([ENGINE], input=text, capture_output=True, text=True)
    if done.returncode != 0:
        cause = done.stderr.strip().removeprefix("cosched: ") or "the simulator has failed"
        raise Failure(cause, 2 if done.returncode == 2 else 1)
    return done.stdout


def simulate(asked: Setting, exact: bool | None = None) -> Outcome:
    """EXACT chooses the engine, for checking one against the other."""
    asked = asked.ending_globally()
    all_meet = asked.supersteps[-1].pattern == GLOBAL
    network = costs(asked)
    noiseless = [step.grain + cost for step, cost in zip(asked.supersteps, network)]
    setting, job_class = _use_spare(asked), asked.job_class
    if not can_simulate(setting):
        limits = f"{MOST_SOURCES} sources and {reach.MOST_LOAD:.0%} of a CPU"
        raise Failure(f"the noise is beyond what can be simulated: {limits}", 2)

    # Each run has whole periods, after one to warm up, or as many as work can fall behind by.
    grain = sum(noiseless) / len(noiseless)
    unit = max(job_class.period if job_class else 0, sum(noiseless))
    duration = math.ceil(setting.duration / RUNS / unit) * unit
    warm_up = unit if job_class else duration / 10
    if job_class and _may_fall_behind(setting, job_class):
        warm_up *= 1 + math.ceil(LATEST / unit)
    count = RUNS * (warm_up + duration) / grain
    if count > MOST_SUPERSTEPS:
        raise Failure(
            f"a grain of {show_time(grain)} makes over {MOST_SUPERSTEPS:,} supersteps; "
            "give fewer --seconds, a shorter period or a --latency",
            2,
        )
    own = [_own_noise(job_class, setting.cpus, setting.skew)] if job_class else []
    # A run's last superstep outlasts it by any detour that it meets.
    overrun = max((each.length for each in setting.sources), default=0)
    span = RUNS * (warm_up + duration + overrun)
    events = span * sum(1 / each.gap for each in (*setting.sources, *own))
    if events > MOST_EVENTS:
        raise Failure(
            f"each CPU would meet over {MOST_EVENTS:,} noise events; "
            "give fewer --seconds, a shorter grain, or rarer or shorter noise",
            2,
        )

    nodes, cpus = setting.nodes, setting.cpus
    # For each event, the engine looks through all the sources for the next.
    effort = count + events * (1 + len(setting.sources) / 8)
    affordable = max(2, min(MOST_FOLLOWED_RANKS, int(MOST_RANK_STEPS / effort)))
    if exact is None:
        exact = not all_meet or nodes * cpus <= min(EXACT_GLOBAL_RANKS, affordable)
    if not all_meet:
        cpus = min(cpus, affordable // min(nodes, 2))
        nodes = min(nodes, affordable // cpus)
    steps = [(*step, cost) for step, cost in zip(setting.supersteps, network)]
    steps = steps if exact else merge_into_global(setting, network)

    # A nice level ranks a job only within its own group, and work that spans periods gains nothing.
    scheduled = job_class and job_class.realtime and (exact or grain < job_class.period)
    schedule = (0.0, 0, False, False, False)
    noise = [each if setting.aligned_ticks else each._replace(tick=0) for each in setting.sources]
    if job_class and scheduled:
        how = job_class.reserves, job_class.elastic, job_class.shrinks
        schedule = (job_class.period, round(job_class.duty * 100), *how)
        noise = [*map(Source.lumped, noise), *own]
    crowded = reach.crowded_cpus(setting.sources, setting.nodes, setting.cpus)
    rows = [
        (exact, nodes, cpus, setting.skew, setting.seed, RUNS, warm_up, duration, asked.most_draws),
        (*schedule, setting.long_work),
        (len(noise),),
        *(
            reach.row(s, nodes, cpus, crowded, setting.spreads)
            for s in sorted(noise, key=lambda s: -s.length)
        ),
        (len(steps),),
        *steps,
    ]
    printed = _run("\n".join(" ".join(repr(float(number)) for number in row) for row in rows))
    elapsed, firsts, ends, windows, overflows = zip(
        *(map(int, line.split()) for line in printed.splitlines())
    )
    before = [0.0, *itertools.accumulate(noiseless)]

    def noiseless_until(step: int) -> float:
        return step // len(noiseless) * before[-1] + before[step % len(noiseless)]

    ideal = [noiseless_until(end) - noiseless_until(first) for first, end in zip(firsts, ends)]
    room = 1 - job_class.duty / 100 if job_class and scheduled else 1
    return Outcome(
        ratio(elapsed, ideal),
        sum(overflows) / max(1, sum(windows)),
        reach.worst_load([s for s in setting.sources if not s.hard], setting.nodes, crowded)
        >= room,
        nodes * cpus,
    )


def under(setting: Setting, alternative: tuple[Source, ...]) -> float:
    """The slowdown."""
    other = replace(setting, sources=alternative, duration=setting.duration / 2)
    return simulate(other).slowdown.value


def predict(setting: Setting) -> Outcome:
    """As simulate(), with an interval that also covers the alternatives."""
    outcome = simulate(setting)
    others = tuple(under(setting, sources) for sources in setting.alternatives)
    value, low, high = outcome.slowdown
    return outcome._replace(
        slowdown=Estimate(value, min((low, *others)), max((high, *others))), alternatives=others
    )


def speedup(plain: Outcome, other: Outcome) -> Estimate:
    """Both meet the same noise, whichever that is."""
    value = plain.slowdown.value / other.slowdown.value
    if not plain.alternatives:
        return Estimate(
            value,
            plain.slowdown.low / other.slowdown.high,
            plain.slowdown.high / other.slowdown.low,
        )
    ratios = [
        value,
        *(one / another for one, another in zip(plain.alternatives, other.alternatives)),
    ]
    return Estimate(value, min(ratios), max(ratios))
