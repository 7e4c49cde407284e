"""Whether a job waits for slurmstepd, which serves PMIx and output at normal priority."""

from __future__ import annotations

from collections.abc import Iterator

from analysis.turns import take_turns
from bench import jobs
from bench.estimate import mean, ratio
from bench.table import Row
from lab import Lab

PHASES = ("MPI_Init and a first message", "Steps with heavy output", "MPI_Finalize")


def _talk(lab: Lab, options: str, within: str = "") -> list[float]:
    """The phases' milliseconds. Not jobs.srun(), since the step stands aside and is told so."""
    jobs.wait_for_any_phase()
    lab.run(f"{within} srun -N2 {options} ./talker times >/dev/null", check=True)
    return [int(time_ns) / 1e6 for time_ns in (lab.shared / "times").read_text().split()]


def service(lab: Lab) -> Iterator[Row]:
    """An MPI job on two nodes whose first rank prints 100 MB"""
    jobs.build(lab, "talker", "mpicc")
    plain, ours = take_turns((jobs.PLAIN, jobs.CLASS90), 10, lambda each, _: _talk(lab, each))
    for phase, plain_ms, ours_ms in zip(PHASES, zip(*plain), zip(*ours)):
        yield Row(f"{phase}, plain", mean(plain_ms), "ms")
        yield Row(f"{phase}, class90 / plain", ratio(ours_ms, plain_ms), "×")


def launcher(lab: Lab) -> Iterator[Row]:
    """The same output, with srun on the CPU of the rank that polls"""
    jobs.build(lab, "talker", "mpicc")
    within = f"taskset -c {lab.cpus('n2')[0]}"

    # With %t in the file's name, each slurmstepd writes by itself.
    routes = {"Through srun": "", "A file for each task": "--output=out.%t"}
    for route, output in routes.items():
        settings = [f"{each} {output}" for each in (jobs.PLAIN, jobs.CLASS90)]
        plain, ours = take_turns(settings, 4, lambda each, _: _talk(lab, each, within)[1])
        yield Row(f"{route}, class90 / plain", ratio(ours, plain), "×")
