"""Debian's LAMMPS and HPC Challenge, unchanged, with no noise to absorb."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from analysis.turns import take_turns
from bench import jobs
from bench.estimate import mean, ratio
from bench.table import Row
from lab import Lab, LabError

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def _compare(
    lab: Lab, job: str, verify: Callable[[], None], rounds: int, limit: float
) -> Iterator[Row]:
    def run(options: str, _: int) -> float:
        jobs.wait_for_any_phase()
        took_s = jobs.seconds(lab, f"srun {options} {job}")
        verify()
        return took_s

    plain, ours = take_turns((jobs.PLAIN, jobs.CLASS90), rounds, run)
    yield Row("Time of srun, plain", mean(plain), "s")
    yield Row("Time of srun, class90 / plain", ratio(ours, plain), "×", at_most=limit)


def _melt(lab: Lab, layout: str, steps: int, rounds: int, limit: float) -> Iterator[Row]:
    (lab.shared / "in.melt").write_text(re.sub(r"(?m)^run.*", f"run {steps}", MELT.read_text()))
    endings = set()

    def verify() -> None:
        # The line before this one has the last step's temperature, energies and pressure.
        endings.add((lab.shared / "log.lammps").read_text().split("\nLoop time")[0].split("\n")[-1])
        if len(endings) > 1:
            raise LabError(f"LAMMPS's results differ between runs: {endings}")

    return _compare(lab, f"{layout} lmp -in in.melt -screen none", verify, rounds, limit)


def lammps(lab: Lab) -> Iterator[Row]:
    """LAMMPS's melt example on two nodes"""
    return _melt(lab, "-N2", steps=5000, rounds=10, limit=1.02)


def two_ranks_on_one_core(lab: Lab) -> Iterator[Row]:
    """The same with two polling ranks on one CPU"""
    layout = "-w n1 -n2 --overcommit env OMPI_MCA_mpi_yield_when_idle=0"
    return _melt(lab, layout, steps=250, rounds=6, limit=1.1)


def hpcc(lab: Lab) -> Iterator[Row]:
    """HPC Challenge on two nodes"""
    text = re.sub(r"(?m)^2( +Ps)", r"1\1", HPCC_INPUT.read_text())
    (lab.shared / "hpccinf.txt").write_text(text)

    def verify() -> None:
        output = lab.shared / "hpccoutf.txt"
        if "Success=1" not in output.read_text():
            raise LabError(f"HPC Challenge's results do not verify:\n{output.read_text()}")
        output.unlink()  # or the next run would append

    return _compare(lab, "-N2 hpcc", verify, rounds=8, limit=1.02)
