"""How punctual the daemon is."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import Any

from bench import jobs
from bench.estimate import median, median_ratio
from bench.table import Row
from lab import Lab, LabError, wait_until
from lab.cluster import DEFAULT_POLICY

SECOND_NS = 10**9


def _recent_flips(lab: Lab, count: int) -> Any:
    (step,) = jobs.status(lab, "n1")["steps"]
    if step["reason"] or len(step["recent_flips"]) < count:
        raise LabError(f"the step has flipped only {step['flips']} times. {step['reason']}")
    return step["recent_flips"][-count:]


def _bare(lab: Lab, threads: int, flips: int) -> list[list[int]]:
    """The lateness and the duration of flips without cosched, between the daemon's own."""
    return jobs.numbers(lab.run(f"./bare-flips {threads} {flips}", "n1", "root", check=True).stdout)


def _us(times_ns: Sequence[int]) -> list[float]:
    return [time_ns / 1e3 for time_ns in times_ns]


def _late_ns(promotions: str) -> dict[int, int]:
    """By second, how far its nearest promotion is from it. The others are the ends of rescues."""
    late_ns: dict[int, int] = {}
    for at_ns in jobs.numbers(promotions)[0]:
        second = round(at_ns / SECOND_NS)
        late_ns[second] = min(at_ns - second * SECOND_NS, late_ns.get(second, SECOND_NS), key=abs)
    return late_ns


def timing(lab: Lab) -> Iterator[Row]:
    """Flips of a spinning task on each node, aligned by PTP"""
    jobs.build(lab, "promotions")
    lab.start_ptp_master()
    with lab.start(f"srun -N2 {jobs.CLASS90} sh -c './promotions 32 >$SLURMD_NODENAME'") as job:
        jobs.wait_for_flips(lab)
        time.sleep(28)
        ours_ns = [flip["lateness_ns"] for flip in _recent_flips(lab, 50)]
        job.communicate()

    yield Row("Lateness of a flip, in grid time", median(_us(ours_ns)), "µs")

    # The nodes share the machine's clock, so what the tasks saw includes the error of PTP.
    first, second = (_late_ns((lab.shared / node).read_text()) for node in lab.nodes)
    late_ns = list(first.values())
    skew_ns = [abs(first[boundary] - second[boundary]) for boundary in first.keys() & second]
    yield Row("From the boundary until the task runs, favored", median(_us(late_ns)), "µs")
    yield Row("Skew between the nodes, as the tasks see it", median(_us(skew_ns)), "µs", at_most=50)


def many_threads(lab: Lab) -> Iterator[Row]:
    """From the boundary to the last thread flipped; the threads sleep"""
    lab.policy(DEFAULT_POLICY)
    jobs.build(lab, "bare-flips")
    for threads in (256, 4096):
        with jobs.background(lab, f"srun -w n1 {jobs.CLASS90} ./bare-flips {threads}", "head"):
            wait_until(
                lambda n=threads: any(s["threads"] > n for s in jobs.status(lab, "n1")["steps"]),  # type: ignore[misc]
                "the daemon to find every thread",
            )
            _, bare_ns = _bare(lab, threads, flips=24)
            flips = _recent_flips(lab, len(bare_ns))
        ours_ns = [flip["lateness_ns"] + flip["duration_ns"] for flip in flips]
        yield Row(f"{threads} threads, the bare system calls", median(_us(bare_ns)), "µs")
        yield Row(f"{threads} threads, cosched", median(_us(ours_ns)), "µs")
        yield Row(f"{threads} threads, cosched / bare", median_ratio(ours_ns, bare_ns), "×", 1.3)
        wait_until(lambda: not jobs.status(lab, "n1")["steps"], "the step to end")
