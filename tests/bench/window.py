"""How long an elastic window stays open, and what its closing costs the system's own work."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from analysis.turns import take_turns
from bench import jobs
from bench.estimate import median, ratio
from bench.table import Row
from lab import Lab, wait_until
from lab.cluster import SAMPLE_POLICY
from lab.ladder import above_jobs

FLOOR_MS = 53
POLICY = SAMPLE_POLICY + "ClassName=fixed90 Window=fixed\nClassName=roomy Duty=55 Window=elastic\n"


def _lengths_ms(lab: Lab, chore: str, tasks: int = 1, settling_s: int = 0) -> list[float]:
    """As the task sees them, from the opening until it is favored again."""
    with ExitStack() as stack:
        if chore:
            stack.enter_context(jobs.background(lab, f"chores {chore} >/dev/null", "n1"))
        options = f"-w n1 -n{tasks} --mpi=none --cosched=roomy,strict"
        shown = jobs.srun(lab, f"{options} witness spin {15 + settling_s}")
    # A window has closed when its last rank is favored.
    firsts = sorted(int(line.split()[1]) for line in shown.splitlines())
    lengths = {first // 10**9: (first / 1e6 - 550) % 1000 for first in firsts}
    return list(lengths.values())[1 + settling_s :]


def lengths(lab: Lab) -> Iterator[Row]:
    """The length of an elastic window, on one CPU"""
    lab.policy(POLICY)
    yield Row("On a quiet node", median(_lengths_ms(lab, "")), "ms", FLOOR_MS + 3)
    for work_ms in (70, 200):
        got = median(_lengths_ms(lab, f"work {work_ms}"))
        yield Row(f"With {work_ms} ms of waiting work", got, "ms", 1.05 * work_ms + 2)


def spread(lab: Lab) -> Iterator[Row]:
    """The length of an elastic window, on two CPUs"""
    lab.policy(POLICY)
    for count, work_ms in ((4, 50), (2, 100), (16, 10)):
        got = median(_lengths_ms(lab, f"spread {work_ms} {count}", tasks=2, settling_s=5))
        name = f"With {count} tasks of {work_ms} ms that wait on one CPU"
        yield Row(name, got, "ms", 1.15 * count * work_ms / 2 + 3)
        got = median(_lengths_ms(lab, f"apart {work_ms} {count}", tasks=2))
        yield Row("  and on both CPUs from the start", got, "ms")


@contextmanager
def _favored(lab: Lab, job_class: str) -> Iterator[None]:
    with lab.start(
        f"exec srun -w n1 --mpi=none --oversubscribe --cosched={job_class},strict witness spin 100"
    ):
        try:
            wait_until(lambda: jobs.status(lab, "n1")["steps"], "the step")
            yield
        finally:
            lab.run("scancel --signal=KILL --partition=lab", user="root")
    wait_until(lambda: not jobs.status(lab, "n1")["steps"], "the step's end")


def replies(lab: Lab) -> Iterator[Row]:
    """The system's own work beside a favored job: its time, elastic window / fixed"""
    lab.policy(POLICY)

    def ask(pause_ms: float, count: int) -> float:
        return float(
            lab.run(
                f"head -1 <(timeout 20 chores ask {pause_ms} {count}); kill $!", "n1", "root"
            ).stdout
        )

    def command(text: str, host: str) -> float:
        with above_jobs():
            time.sleep((0.5 - time.time()) % 1)
        start_s = time.monotonic()
        lab.run(text, host, "root", check=True)
        return time.monotonic() - start_s

    chores: dict[str, Callable[[], float]] = {
        "Replies in 1.5 ms, 80 in a row": lambda: ask(1.5, 80),
        "Replies in 5 ms, 35 in a row": lambda: ask(5, 35),
        "A query that slurmd answers, like a ping": lambda: command("scontrol show slurmd", "n1"),
        "A health check, cosched doctor --quick": lambda: command(
            "cosched doctor --quick || :", "n1"
        ),
        "A launch on that node": lambda: command(
            "srun -w n1 --mpi=none --oversubscribe true", "head"
        ),
    }

    def run(job_class: str, _: int) -> list[float]:
        with _favored(lab, job_class):
            return [chore() for chore in chores.values()]

    elastic, fixed = take_turns(("class90", "fixed90"), 4, run)
    for name, ours, peer in zip(chores, zip(*elastic), zip(*fixed)):
        limit = float("inf") if "in 5 ms" in name else 2
        yield Row(f"{name} ({statistics.fmean(peer):.1f} s)", ratio(ours, peer), "×", limit)
