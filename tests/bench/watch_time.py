"""What it costs a job to be watched."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator

from analysis.turns import take_turns
from bench import choice, jobs, usage, watched
from bench.estimate import difference, mean, ratio
from bench.table import Row
from lab import Lab, LabError
from lab.cluster import SAMPLE_POLICY, WATCH

SECONDS = 2
SETTINGS = {"plain": jobs.PLAIN, "watched": watched.WATCHED, "with report=": watched.RECORDED}
BATCH = 100  # steps


def _compare(
    cluster: watched.Cluster, job: watched.Job, rounds: int, limit: float
) -> Iterator[Row]:
    def run(options: str, _: int) -> tuple[float, float]:
        """The seconds of a round, and the milliseconds outside the loop."""
        usage.end_daemons(cluster.lab)  # and with them the observer
        took_s, ends = cluster.run(job, options, SECONDS)
        if options == watched.RECORDED and not any((cluster.lab.shared / "records").glob("*")):
            raise LabError(f"{job.name} has left no record")
        loop_s = ends[-1] - ends[0]
        return loop_s / (len(ends) - 1), 1e3 * (took_s - loop_s)

    turns = take_turns(list(SETTINGS.values()), choice.rounds(rounds), run)
    (plain, plain_ms), *others = (zip(*its) for its in turns)
    for name, (ours, ours_ms) in zip(list(SETTINGS)[1:], others):
        yield Row(f"{job.name}: {name} / plain", ratio(ours, plain), "×", at_most=limit)
        yield Row(
            "  Added outside the loop, with no daemon up", difference(ours_ms, plain_ms), "ms"
        )


def whole_jobs(lab: Lab) -> Iterator[Row]:
    """The time of a job's work, against a plain job on nodes with no observer"""
    cluster = watched.Cluster(lab)
    for job, rounds, limit in (
        (cluster.loop(1)._replace(name="Allreduce, 1 ms"), 10, 1.01),
        (watched.LAMMPS, 10, 1.01),
        (watched.DDP, 7, 1.01),
        (watched.SWITCHING, 6, 1.15),
    ):
        if choice.wanted(job.name):
            yield from _compare(cluster, job, rounds, limit)


def short_steps(lab: Lab) -> Iterator[Row]:
    """Steps of srun -N2 true in one allocation, under DefaultFor=ALL and with --cosched=off"""
    lab.policy(f"{SAMPLE_POLICY}{WATCH.rstrip()} DefaultFor=ALL\n")
    with lab.start("exec salloc -Q -N2 bash -e") as shell:

        def ask(command: str) -> str:
            print(f"{command}; echo", file=shell.stdin, flush=True)
            if not (line := shell.stdout.readline() if shell.stdout else ""):
                raise LabError(f"{command} has failed: {shell.communicate()[1]}")
            return line

        def run(is_default: bool, _: int) -> float:
            usage.end_daemons(lab)
            srun = "srun --mpi=none" + ("" if is_default else " --cosched=off")
            start_s = time.monotonic()
            ask(f"for i in $(seq {BATCH}); do {srun} true </dev/null; done")
            took_s = time.monotonic() - start_s
            status = ask(f"{srun} -N1 -n1 cosched status --json </dev/null | tr -d '\\n'").strip()
            if bool(status and json.loads(status)["steps"]) != is_default:
                raise LabError(f"with a default of {is_default}, a step saw this: {status}")
            return 1e3 * took_s / BATCH

        ask("true")
        plain, ours = take_turns((False, True), choice.rounds(10), run)
    yield Row("A plain step", mean(plain), "ms")
    yield Row(f"Added to each of {BATCH * len(ours):,}", difference(ours, plain), "ms", at_most=10)
