"""Elastic windows on a node of four CPUs, with the kernel's stock reserve."""

import statistics
import subprocess

import pytest

from jobs import MS, SECOND
from lab import BINDING_NODE, Lab

POLICY = "ClockSource=none\nClassName=class90\nClassName=roomy Duty=55\n"


@pytest.fixture(scope="module")
def shared_lab():
    with Lab(**BINDING_NODE | {"cpus_per_node": 4}) as lab:
        yield lab


def test_the_floor_keeps_the_kernels_reserve_out_of_the_favored_span(lab):
    lab.policy(POLICY)
    job = lab.start("exec srun --mpi=none --cosched=class90,strict witness spin 20")
    job.stdout.readline()

    waits = lab.run("taskset -c 0 timeout 12 chores work 2", "n1", "root").stdout.split()

    print("A task that wakes 400 ms before the window is done after", waits)
    assert len(waits) > 5 and statistics.median(map(float, waits)) > 0.395
    assert "RT throttling activated" not in subprocess.check_output("dmesg", text=True)


def window_ms(lab, chore):
    lab.policy(POLICY)
    lab.start(f"exec chores {chore}", "n1", "root")
    job = lab.run("srun -n4 --mpi=none --cosched=roomy,strict witness spin 25", timeout=100)
    lab.reset()

    firsts = sorted(int(line.split()[1]) for line in job.stdout.splitlines())
    lengths = list({first // SECOND: (first - 550 * MS) % SECOND for first in firsts}.values())
    print(f"Windows with {chore}: {[length // MS for length in lengths]} ms", job.stderr)
    return statistics.median(lengths[7:]) / MS


def test_work_that_waits_on_one_cpu_spreads(lab):
    """Emulation adds much to each window, so the baseline has the tasks on their CPUs already."""
    spread, apart = window_ms(lab, "spread 100 4"), window_ms(lab, "apart 100 4")

    print(f"Four tasks of 100 ms: {spread:.0f} ms from one CPU, and {apart:.0f} ms from four")
    assert spread < apart + 150
