"""Threads that a rank spinning at real-time priority would keep off its CPU."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from bench import jobs
from bench.estimate import exact, median
from bench.table import Row
from lab import Lab
from lab.stalls import Schedule


def _waits_ms(lab: Lab, options: str, mode: str) -> list[float]:
    """Those that began in the favored span; in the window the job is meant to wait."""
    schedule = Schedule()
    due_ns, waits_ns = jobs.numbers(jobs.srun(lab, f"-w n1 {options} ./beside-spinner {mode}"))
    return [
        wait_ns / 1e6
        for at_ns, wait_ns in zip(due_ns, waits_ns)
        if at_ns % schedule.period_ns < schedule.favored_ns
    ]


def helper(lab: Lab) -> Iterator[Row]:
    """From a sleeping thread's timer until it runs, beside a spinning rank"""
    jobs.build(lab, "beside-spinner")
    plain, ours = (_waits_ms(lab, options, "wake") for options in (jobs.PLAIN, jobs.CLASS90))
    yield Row("Median, plain", median(plain), "ms")
    yield Row("Longest, plain", exact(max(plain)), "ms")
    yield Row("Median, class90", median(ours), "ms", at_most=1)
    yield Row("99th percentile, class90", exact(float(np.percentile(ours, 99))), "ms", at_most=1)
    yield Row(f"Longest of {len(ours)}, class90", exact(max(ours)), "ms", at_most=1)


def new_thread(lab: Lab) -> Iterator[Row]:
    """From pthread_create() until the thread runs, while its maker spins"""
    jobs.build(lab, "beside-spinner")
    ours = _waits_ms(lab, jobs.CLASS90, "create")
    yield Row("Median, class90", median(ours), "ms")
    yield Row(f"Longest of {len(ours)}, class90", exact(max(ours)), "ms", at_most=100)
