"""class90 against a spare core, from recordings of one node of two CPUs beside real daemons."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from analysis import sources
from analysis.series import UNKNOWN, Series
from analysis.turns import take_turns
from bench import choice, engines, jobs
from bench.estimate import Estimate, mean, over
from bench.replay import lost, real_daemons_on
from bench.table import Row
from lab import BINDING_NODE, Lab, replay
from lab.cluster import PTP, SAMPLE_CLASS90

# The job has two nodes, so that its windows are a large job's. Only one of them is used.
LAYOUT = BINDING_NODE | {"nodes": 2}
SECONDS = 50
PLAIN, CLASS90, SPARE = "plain", "class90", "spare"
SIZES = (64, 128)


@contextmanager
def _confined(lab: Lab, cpu: int) -> Iterator[None]:
    """All that runs in the lab, and this process."""

    def bind(cpus: Sequence[int]) -> None:
        threads = [thread for host in ("head", *lab.nodes) for thread in lab.threads(host)]
        for tid in (0, *(thread.tid for thread in threads)):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(tid, cpus)

    bind([cpu])
    try:
        yield
    finally:
        bind(lab.cpus("n1"))


def _record(lab: Lab, name: str, _: int) -> None:
    def record(options: str, before: str = "") -> None:
        jobs.wait_for_any_phase()
        launch = f"salloc -Q -N2 --exclusive srun -N1 -w n1 --mpi=none {options} {before}"
        replay.record_with(lab, launch, lab.shared / name, SECONDS, "root")

    if name != SPARE:
        record(f"-n2 {jobs.CLASS90 if name == CLASS90 else ''}")
        return
    spare, ranks = lab.cpus("n1")
    for _ in range(2):  # as it has half as many ranks
        with _confined(lab, spare):
            record("-n1 --cpu-bind=none", f"taskset -c {ranks}")


def _charged(slowdown: Estimate, cpus: int) -> Estimate:
    return Estimate(*(each * cpus / (cpus - 1) for each in slowdown))


def _compare(traces: dict[str, list[Series]], ranks: int, has_targets: bool) -> Iterator[Row]:
    got = {name: engines.replayed(its, ranks) for name, its in traces.items()}
    spare = {cpus: _charged(got[SPARE], cpus) for cpus in SIZES}
    once = mean([1 / (1 - series.lost / series.span) for series in traces[PLAIN]])
    no_limit = float("inf")

    yield Row("  Plain", got[PLAIN], "×")
    for cpus in SIZES:
        yield Row(f"  A spare core in {cpus}", spare[cpus], "×")
    yield Row("  class90", got[CLASS90], "×")
    yield Row("  The limit: each node's noise paid once", once, "×")
    yield Row("  Speed, class90 / plain", over(got[PLAIN], got[CLASS90]), "×")
    for name, peer, limit in (("plain", got[PLAIN], 0.2), ("a spare core in 64", spare[64], 1)):
        share = over(lost(got[CLASS90]), lost(peer))
        yield Row(f"  Time lost, class90 / {name}", share, "×", limit if has_targets else no_limit)
    if has_targets:
        yield from _check_simulator(traces[PLAIN], ranks, got | {SPARE: spare[64]})


def _check_simulator(plain: list[Series], ranks: int, got: dict[str, Estimate]) -> Iterator[Row]:
    """It gets only the plain recordings."""
    job = engines.job(ranks // 2, 2, sources.of_traces(plain), 300)
    settings = {
        "plain": (PLAIN, job),
        "a spare core in 64": (SPARE, replace(job, nodes=-(-ranks // 63), cpus=64, spare="core")),
        "class90": (CLASS90, replace(job, job_class=engines.CLASS90)),
        "class90, no spreading": (CLASS90, replace(job, job_class=engines.CLASS90, spreads=False)),
    }
    for name, (peer, setting) in settings.items():
        simulated = engines.simulated(setting)
        yield Row(f"Simulated, {name}", simulated, "×")
        share = over(lost(simulated), lost(got[peer]))
        yield Row("  its time lost / the replay's", share, "×", 1.25, 0.75)


def compare(lab: Lab) -> Iterator[Row]:
    """Replayed, not measured: run time over noiseless at a grain of 1 ms, beside real daemons"""
    rounds = choice.rounds(5, least=1)
    ranks = 2 * rounds * SECONDS
    lab.start_ptp_master(PTP + SAMPLE_CLASS90)
    with real_daemons_on(lab, ["n1"]):
        take_turns((PLAIN, CLASS90, SPARE), rounds, lambda name, number: _record(lab, name, number))
    traces = {name: engines.read(lab.shared / name) for name in (PLAIN, CLASS90, SPARE)}
    own = {name: [each.without([UNKNOWN.name]) for each in its] for name, its in traces.items()}

    print(f"  {ranks} ranks, with all detours")
    yield from _compare(traces, ranks, has_targets=False)
    print("  With only the detours of known cause")
    yield from _compare(own, ranks, has_targets=True)
    print("  And without those of ptp4l, whose master shares the ranks' CPUs here")
    own = {name: [each.without(["ptp4l"]) for each in its] for name, its in own.items()}
    yield from _compare(own, ranks, has_targets=False)
