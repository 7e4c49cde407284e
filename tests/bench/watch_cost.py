"""Whether cosched report tells the true cost of a cause, and blames the right one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from bench import blocks, choice, planted, watched
from bench.estimate import Estimate, exact
from bench.table import Row
from lab import Lab, LabError

CAUSES = (
    planted.injector("short-bursts", "80Hz:1ms:poisson"),
    planted.injector("long-bursts", "10Hz:10ms:poisson"),
    planted.daemons("daemons", 0.1),
    planted.short_processes("script", 0.1),
)
PLACES = (["n1"], ["n2"], ["n1", "n2"])
UNEVEN = (1, 0.6)

# Each kind of cause as one that takes much CPU time, and as one that takes less.
HEAVY = (
    planted.injector("heavy-bursts", "125Hz:2ms:poisson"),
    planted.daemons("heavy-daemons", 0.02),
    planted.short_processes("heavy-script", 0.015),
)
LIGHT = (
    planted.injector("light-bursts", "20Hz:3ms:poisson"),
    planted.daemons("light-daemons", 0.2),
    planted.short_processes("light-script", 0.15),
)
SLIGHT = planted.injector("slight-bursts", "10Hz:1ms:poisson")
RANKING_S, QUIET_S = 10, 15


class Case(NamedTuple):
    job: watched.Job
    truth: Estimate
    low: float  # these are not numbers where the report lacks them
    high: float
    figure: Estimate

    def overlaps(self) -> bool:
        return self.low <= self.truth.high and self.truth.low <= self.high

    def excess(self) -> Estimate:
        """Of the upper bound, over twice the true cost."""
        high = math.inf if math.isnan(self.high) else self.high
        value, least, most = (high - 2 * max(0, truth) for truth in self.truth)
        return Estimate(value, most, least)

    def error(self) -> Estimate:
        """Of the figure, over what is allowed. The interval is that of the truth."""
        if math.isnan(figure := self.figure.value):
            return exact(math.inf)
        value, *ends = (abs(figure - truth) / max(truth / 4, 0.01) for truth in self.truth)
        is_inside = self.truth.low <= figure <= self.truth.high
        return Estimate(value, 0 if is_inside else min(ends), max(value, *ends))


def _told(noise: Any, name: str, part: str, fields: Sequence[str]) -> list[float]:
    found: Any = next((cause[part] for cause in noise["causes"] if cause["name"] == name), {})
    return [math.nan if found.get(field) is None else found[field] for field in fields]


def _measure(
    cluster: watched.Cluster, job: watched.Job, cause: planted.Cause, nodes: list[str]
) -> Case:
    count, pairs = choice.rounds(14), list[blocks.Pair]()
    seconds = math.ceil(2 * count * blocks.BLOCK_S + 0.3)
    options = watched.RECORDED + (",profile" if job.has_mpi else "")
    with planted.plant(cluster.lab, cause, nodes) as its:
        run = cluster.run(
            job, options, seconds, lambda: pairs.extend(blocks.alternate(its.switch, count))
        )
    noise = cluster.noise()
    # The bounds make no use of the profile, so they are those that any watched job gets.
    low, high = _told(noise, cause.name, "bounds", ("low", "high"))
    figure = Estimate(*_told(noise, cause.name, "cost", Estimate._fields))
    return Case(job, blocks.true_cost(pairs, run.ends, run.seconds), low, high, figure)


def _worst(estimates: Sequence[Estimate]) -> Estimate:
    return Estimate(*map(max, zip(*estimates)))


def _count(measure: str, outcomes: Sequence[bool], share: float | None = None) -> Row:
    least = math.ceil(round(share * len(outcomes), 6)) if share else -math.inf
    return Row(f"{measure}, of {len(outcomes)}", exact(sum(outcomes)), "", at_least=least)


def _verdicts(cases: Sequence[Case]) -> Iterator[Row]:
    yield _count("Bounds that overlap the truth's interval", [c.overlaps() for c in cases], 0.9)
    yield _count("Bounds that hold its value", [c.low <= c.truth.value <= c.high for c in cases])
    if excesses := [case.excess() for case in cases if case.job.is_fine_and_balanced]:
        measure = f"Upper bound less twice the truth, worst of {len(excesses)}"
        yield Row(measure, _worst(excesses), "", at_most=0.01)
    if errors := [case.error() for case in cases if case.job.has_mpi]:
        measure = f"The figure's error over that allowed, worst of {len(errors)}"
        yield Row(measure, _worst(errors), "×", at_most=1)
        yield _count("Figures close enough to the truth's value", [e.value <= 1 for e in errors])
        yield _count("Figures close enough to its interval", [e.low <= 1 for e in errors])
        both = [(case.figure, case.truth) for case in cases if case.job.has_mpi]
        overlaps = [one.low <= other.high and other.low <= one.high for one, other in both]
        yield _count("Figures whose interval overlaps the truth's", overlaps)


def against_the_truth(lab: Lab) -> Iterator[Row]:
    """A cause's true share of the run's time, and what cosched report says of it"""
    cluster, cases = watched.Cluster(lab), []
    loops = [cluster.loop(ms, shares) for ms in (0.1, 1, 10, 100) for shares in ((1, 1), UNEVEN)]
    every = itertools.product([*loops, watched.LAMMPS, watched.DDP], CAUSES)
    for (job, cause), nodes in zip(every, itertools.cycle(PLACES)):
        name = f"{job.name}: {cause.name} on {' and '.join(nodes)}"
        if choice.wanted(name):
            cases.append(case := _measure(cluster, job, cause, nodes))
            note = f"bounds {case.low:.3f} to {case.high:.3f}"
            note += f", figure {case.figure}" if job.has_mpi else ""
            yield Row(name, case.truth, "", note=note + ("" if case.overlaps() else ", apart"))
    if cases:
        yield from _verdicts(cases)


def _rank(
    cluster: watched.Cluster, job: watched.Job, places: dict[planted.Cause, str]
) -> tuple[Any, list[float]]:
    """The first cause of the report, and the share of a CPU that each planted one has taken."""
    with ExitStack() as stack:
        causes = [stack.enter_context(planted.plant(cluster.lab, c, [places[c]])) for c in places]
        before = [cause.cpu_seconds() for cause in causes]
        for cause in causes:
            cause.switch(RANKING_S + 120)
        run = cluster.run(job, f"{watched.RECORDED},profile", RANKING_S)
        used = [(c.cpu_seconds() - start) / run.seconds for c, start in zip(causes, before)]
    return next(iter(cluster.noise()["causes"]), {"name": "nothing", "worst_node": "no node"}), used


def ranking(lab: Lab) -> Iterator[Row]:
    """A light and a slight cause on the slowest rank, and a heavy one on a rank with slack"""
    cluster, outcomes = watched.Cluster(lab), []
    kinds = itertools.cycle(itertools.product(HEAVY, LIGHT))
    for number, (heavy, light) in zip(range(choice.rounds(10, least=1)), kinds):
        slowest, other = lab.nodes[:: -1 if number % 2 else 1]
        grain_ms = (10, 30, 100)[number // 2 % 3]
        name = f"{grain_ms} ms: {light.name} on {slowest}, {heavy.name}"
        if not choice.wanted(name):
            continue
        job = cluster.loop(grain_ms, (1, 0.3) if slowest == "n1" else (0.3, 1))
        first, used = _rank(cluster, job, {heavy: other, light: slowest, SLIGHT: slowest})
        shares = ", ".join(f"{share:.1%}" for share in used)
        if not used[0] > used[1] > used[2]:
            raise LabError(f"{name}: the heavy, light and slight causes took {shares} of a CPU")
        outcomes.append((first["name"], first["worst_node"]) == (light.name, slowest))
        note = f"first: {first['name']} on {first['worst_node']}; CPU: {shares}"
        yield Row(name, exact(outcomes[-1]), "", note=note)
    if outcomes:
        yield _count("The most harmful cause and its node come first", outcomes, 0.9)


def quiet(lab: Lab) -> Iterator[Row]:
    """A balanced loop of 1 ms, on nodes where nothing is planted"""
    cluster, blamed = watched.Cluster(lab), []
    for _ in range(choice.rounds(3, least=1)):
        cluster.run(cluster.loop(1), watched.RECORDED, QUIET_S)
        noise = cluster.noise()
        if noise["taken_fraction"] is None:
            raise LabError("cosched report could tell nothing about the loop")
        blamed += [(c["cost"]["high"], c["name"]) for c in noise["causes"] if c["kind"] != "steal"]
    high, name = max(blamed, default=(0, ""))
    yield Row("The highest upper bound, but for steal time", exact(100 * high), "%", 1, note=name)
