"""The jobs that the benchmarks of watching run, each of which logs its own progress."""

from __future__ import annotations

import json
import re
import shutil
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from bench import jobs
from bench.applications import MELT
from lab import Lab, LabError, paths, wait_until
from lab.cluster import SAMPLE_POLICY, WATCH

POLICY = SAMPLE_POLICY + WATCH
WATCHED = "--cosched=watch,strict"
RECORDED = f"{WATCHED},report=records"

# A round is 20 steps, as the neighbours are listed anew so often. The column CPU is elapsed time.
MELT_RUN = """
thermo 20
thermo_style custom step cpu
run 0
timer timeout ${seconds} every 20
shell "date +%s.%N >begun"
run 100000000 pre no
"""


class Run(NamedTuple):
    seconds: float  # of the whole srun
    ends: list[float]  # when the first round began and each one ended, by the system clock


def _logged(lab: Lab) -> list[float]:
    return [*map(float, (lab.shared / "progress").read_text().split())]


def _melt_log(lab: Lab) -> list[float]:
    begun = float((lab.shared / "begun").read_text())
    last_run = (lab.shared / "log.lammps").read_text().split("pre no")[-1]
    return [begun + float(cpu) for cpu in re.findall(r"(?m)^ *\d+ +([\d.e+-]+) *$", last_run)]


class Job(NamedTuple):
    name: str
    command: str  # for srun, with a place for the seconds
    has_mpi: bool = True
    is_fine_and_balanced: bool = False
    read: Callable[[Lab], list[float]] = _logged


LAMMPS = Job("LAMMPS", "-N2 lmp -in in.melt -screen none -var seconds {}", read=_melt_log)
DDP = Job("DDP", "-N2 /usr/bin/python3 timed_training.py {}", has_mpi=False)
SWITCHING = Job("switching threads", "-N1 -o progress ./switching {}", has_mpi=False)


class Cluster:
    """A lab with the class `watch` and the jobs' programs."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        lab.policy(POLICY)
        jobs.build(lab, "grains", "mpicc")
        jobs.build(lab, "switching")
        for file in ("training.py", "timed_training.py"):
            shutil.copy(jobs.PROGRAMS / file, lab.shared)
        shutil.copy(paths.CHECKOUT / "tests/apps/garbage.py", lab.shared)
        melt = re.sub(r"(?m)^run.*", MELT_RUN, MELT.read_text())
        (lab.shared / "in.melt").write_text(melt)
        self._spins_a_second = float(lab.run("./grains", "n1", check=True).stdout)

    def loop(self, grain_ms: float, shares: tuple[float, float] = (1, 1)) -> Job:
        """An Allreduce loop whose ranks, on n1 and n2, compute for those shares of the grain."""
        spins = " ".join(f"{self._spins_a_second * grain_ms / 1e3 * share:.0f}" for share in shares)
        is_balanced = shares[0] == shares[1]
        name = f"{grain_ms:g} ms, {'balanced' if is_balanced else 'uneven'}"
        return Job(name, f"-N2 ./grains {{}} {spins}", True, is_balanced and grain_ms <= 1)

    def run(
        self, job: Job, options: str, seconds: int, meanwhile: Callable[[], None] | None = None
    ) -> Run:
        """MEANWHILE is called as soon as the job's loop has begun."""
        lab, begun = self.lab, self.lab.shared / "begun"
        shutil.rmtree(lab.shared / "records", ignore_errors=True)
        for name in ("begun", "progress", "log.lammps"):
            (lab.shared / name).unlink(missing_ok=True)
        wait_until(lambda: set(lab.node_states().values()) == {"idle"}, "the nodes to be idle")
        command, start_s = f"exec srun {options} {job.command.format(seconds)}", time.monotonic()
        with lab.start(command) as srun:
            try:
                if meanwhile:
                    wait_until(lambda: begun.exists() or srun.poll() is not None, job.name, 120)
                    meanwhile()
                errors = srun.communicate(timeout=seconds + 120)[1]
            finally:
                srun.terminate()
        took_s = time.monotonic() - start_s
        if srun.returncode != 0:
            raise LabError(f"{command} has failed, with status {srun.returncode}:\n{errors}")
        return Run(took_s, job.read(lab))

    def noise(self) -> Any:
        """What cosched report says of the last run."""
        report = self.lab.run("cosched report records --json", check=True)
        (step,) = json.loads(report.stdout)["steps"]
        return step["noise"]
