"""Whether a job is slower under class90, for every kind of wait.

A run is cut into slices, which are the samples of an interval. So with the one round that is the
default, an interval shows how steady a run was, and not how much runs differ.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

from analysis.turns import take_turns
from bench import cells, choice, jobs, records
from bench.cells import Daemon, Wait
from bench.estimate import Estimate, difference, exact, mean, over, ratio
from bench.table import Row
from lab import Lab, LabError, disk, wait_until
from lab.slices import Slices

MOST_TIMES, MOST_STALL_MS = 1.25, 25
OURS = jobs.CLASS90 + records.OPTION


class Plans(NamedTuple):
    """Each is the seconds of warm-up, the number of slices, and the least seconds of a slice."""

    plain: str
    ours: str


# A plain job has nothing to learn, and no period whose whole must be seen.
FAST, SLOW = Plans("0,4,0.2", "3,4,0.5"), Plans("0,2,0", "3,3,0")
SINGLE = Plans("0.5,4,0.5", "3,4,0.5")  # for the few jobs that are no cells

Job = Callable[[str, str], str]  # from Slurm's options and a plan to the output


def _seconds_a_round(runs: list[Slices]) -> Estimate:
    return ratio([s for run in runs for s in run.seconds], [n for run in runs for n in run.rounds])


def _compare(
    lab: Lab, name: str, job: Job, plans: Plans, known_loss: bool = False, favored: bool = False
) -> Iterator[Row]:
    written: list[list[Any]] = []

    def run(options: str, _: int) -> Slices:
        slices = Slices.parse(job(options, plans.ours if options else plans.plain))
        if options:
            written.append(records.take(lab))
        return slices

    plain, ours = take_turns((jobs.PLAIN, OURS), choice.rounds(1, least=1), run)
    ours_ms, plain_ms = ([1e3 * run.longest_stall_s for run in runs] for runs in (ours, plain))
    added = difference(ours_ms, plain_ms) if len(ours) > 1 else exact(ours_ms[0] - plain_ms[0])
    treatment = records.treatment([record for each in written for record in each])
    usual = _seconds_a_round(plain)
    times = over(_seconds_a_round(ours), usual)
    name = f"{name} ({1e3 * usual.value:.4g} ms)"
    stall = f"  longest stall, beyond plain's {sum(plain_ms) / len(plain):.1f} ms"
    if known_loss:
        yield Row(name, times, "×", note=f"known loss; {treatment}")
        yield Row(stall, added, "ms", note="known loss")
    else:
        yield Row(name, times, "×", at_most=MOST_TIMES, note=str(treatment))
        yield Row(stall, added, "ms", at_most=MOST_STALL_MS)
    if favored:
        shares = [records.treatment(each).favored for each in written]
        yield Row("  favored", mean(shares) if len(shares) > 1 else exact(shares[0]), "%")


def _srun(lab: Lab, layout: str, program: str, arguments: str, options: str, plan: str) -> str:
    """Not jobs.srun(), since a step may be paused and be told so."""
    return lab.run(f"srun {layout} {options} {program} {plan} {arguments}", check=True).stdout


@contextmanager
def _serving(lab: Lab, daemon: Daemon) -> Iterator[None]:
    if daemon.mount:
        lab.path(daemon.host, daemon.mount).mkdir(exist_ok=True)
    with jobs.background(lab, daemon.command, daemon.host) as process:
        assert process.stdout
        if daemon.mount:
            wait_until(lab.path(daemon.host, f"{daemon.mount}/page").exists, daemon.mount)
        elif not process.stdout.readline():
            raise LabError(f"{daemon.command} did not start: {process.communicate()[1]}")
        yield


def _matrix(lab: Lab, waits: list[Wait], layout: str, cpu: int, other_cpu: int) -> Iterator[Row]:
    """Each cell has daemons of its own, so that cosched knows nothing of them."""
    lacking = defaultdict(list)
    for wait in waits:
        for grain, grain_us in cells.GRAINS_US.items():
            if not choice.wanted(name := f"{' '.join(wait)} {grain}"):
                continue
            if why := cells.obstacle(wait):
                lacking[why].append(" ".join(wait))
                continue
            recipe = cells.recipe(wait, cpu, other_cpu)
            job = partial(_srun, lab, layout, "waits", f"{grain_us} {recipe.arguments}")
            plans = SLOW if grain_us >= cells.PERIOD_US else FAST
            with ExitStack() as stack:
                for daemon in recipe.daemons:
                    stack.enter_context(_serving(lab, daemon))
                yield from _compare(lab, name, job, plans, cells.is_known_loss(wait, grain_us))
    for why, names in lacking.items():
        print(f"  Not made, as {why}: {', '.join(dict.fromkeys(names))}.")


def _others(lab: Lab) -> Iterator[Row]:
    def under_mpirun(options: str, plan: str) -> str:
        return lab.sbatch(f"-n2 {options} --wrap='mpirun -n 2 mpi-prints {plan}'")

    if choice.wanted(name := "Ranks that print under mpirun"):
        yield from _compare(lab, name, under_mpirun, SINGLE, favored=True)
    if choice.wanted(name := "A helper that yields for a lock"):
        job = partial(_srun, lab, "--mpi=none -n1 --cpu-bind=cores", "yield-lock", "")
        yield from _compare(lab, name, job, SINGLE)


def one_node(lab: Lab) -> Iterator[Row]:
    """How, for whom, woken by what, how often (plain's round): time a round, class90 / plain"""
    (lab.shared / cells.BACKING).mkdir()
    with (lab.shared / cells.BACKING / "page").open("wb", buffering=0) as page:
        page.write(os.urandom(4096))
        os.fsync(page.fileno())  # a dirty page would stay in the cache
    # The awaited tasks all need the CPU where the disk's worker runs, which we cannot choose.
    other_cpu, cpu = sorted(lab.cpus("n1"), key=disk.interrupt_cpu(lab.shared).__eq__)
    waits = [wait for wait in cells.WAITS if wait.whom != "other-node"]
    yield from _others(lab)
    yield from _matrix(lab, waits, "--mpi=none -n2 --cpu-bind=none", cpu, other_cpu)


def two_nodes(lab: Lab) -> Iterator[Row]:
    """The same for a daemon on the job's other node"""
    waits = [wait for wait in cells.WAITS if wait.whom == "other-node"]
    return _matrix(lab, waits, "--mpi=none -N2", lab.cpus("n2")[0], lab.cpus("n1")[0])
