"""What the job could do in the floor once the waiting work is done, and what the floor costs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from analysis.sources import Source
from bench import engines, jobs
from bench.estimate import Estimate, median
from bench.table import Row
from lab import Lab

RESERVE = 0.05  # of each second
# A group's weight is divided among its CPUs. Nice -20 over 128 of them is about nice 2 on one.
LEVELS = {
    "idle, as it is": "idle 19",
    "the job's own level": "0 0",
    "nice -20, and its group too": "-20 -20",
    "that, with the group's weight on 128 CPUs": "-20 2",
    "nice -20, in no group": "-20 none",
}


def levels(lab: Lab) -> Iterator[Row]:
    """What a daemon's burst takes from a rank that is not real-time, within 20 ms"""
    jobs.build(lab, "levels")
    for burst_us in (2500, 15000):
        for name, level in LEVELS.items():
            printed = lab.run(f"./levels {level} {burst_us}", "n1", "root", check=True).stdout
            taken = median([int(line) / 1e6 for line in printed.split()])
            yield Row(f"{burst_us / 1000:g} ms: {name}", taken, "ms")


def cost(_: Lab) -> Iterator[Row]:
    """Simulated: run time over noiseless on 2,000 nodes of 128 CPUs, with 1Hz:2500us:poisson"""
    job = engines.job(2000, 128, [Source(1e9, 2.5e6, True, False)], 100)
    plain = engines.simulated(job)
    for name, shrinks in (("With the stock floor", False), ("With that of shrink", True)):
        job_class = engines.CLASS90._replace(shrinks=shrinks)
        yield Row(name, engines.simulated(replace(job, job_class=job_class)), "×")
    limit = Estimate(*(1 / (1 - RESERVE + RESERVE / each) for each in plain))
    yield Row("The limit: plain for 50 ms, and noiseless for the rest", limit, "×")
