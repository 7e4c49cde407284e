"""Nodes that a job fills, and nodes that it shares."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from jobs import (
    ON_N1,
    PLAIN,
    QUICK,
    levels_over,
    named,
    notices,
    status,
    wait_flipping,
    wait_for,
)
from lab import paths, wait_until

EXCLUSIVE = QUICK.rstrip() + " Exclusive=yes\n"


def wait_launched(lab):
    """slurmstepd yields with its step, so a busy process that comes too early starves it first."""
    task = wait_for(lab, "witness")
    wait_flipping(task)
    wait_until(
        lambda: all(t.state == "S" for t in lab.threads("n1") if t.pid == task.ppid),
        "slurmstepd to finish the launch",
    )
    return task


@pytest.mark.smoke
def test_starvation_is_named_and_stops_the_favor_until_it_clears(lab):
    lab.policy(QUICK + "StarvationLimit=6s\n")
    job = lab.start(f"{ON_N1} --cosched=quick witness spin 60")
    task = wait_launched(lab)
    lab.start("timeout 60 sha256sum /dev/zero", "n1", "root")
    system = wait_for(lab, "sha256sum")
    cause = f"cosched: n1: the work of sha256sum (thread {system.node_tid}) has overflowed every"

    warning, verdict = job.stderr.readline(), job.stderr.readline()

    assert warning.startswith(cause)
    assert verdict.startswith(cause)
    assert verdict.endswith("the step is not favored while this lasts\n")
    assert levels_over(task, 2) == {PLAIN}
    assert "sha256sum" in status(lab)["steps"][0]["reason"]
    os.kill(system.pid, signal.SIGKILL)
    wait_flipping(task)


def test_work_that_fits_or_offers_to_wait_is_no_starvation(lab):
    lab.policy(QUICK + "StarvationLimit=1s\n")
    job = lab.start(f"{ON_N1} --cosched=quick witness spin 9")
    wait_launched(lab)

    lab.start("chrt --idle 0 timeout 30 sha256sum /dev/zero", "n1", "root")
    lab.start("while sleep 0.05; do :; done", "n1", "root")

    # slurmstepd's threads yield with their step, so beside the first of these they can starve.
    told = notices(job.communicate(timeout=40)[1])
    assert [line for line in told if not re.search("work of (slurmstepd|acctg)", line)] == []
    assert job.returncode == 0


def test_slurm_still_works_on_a_full_node(make_lab):
    check = paths.SHARED / "health"
    conf = {"HealthCheckProgram": str(check), "HealthCheckInterval": "2", "SlurmdTimeout": "6"}
    lab = make_lab(nodes=1, slurm_conf=conf)
    check.write_text(f"#!/bin/sh\nsinfo >/dev/null && echo >>{check}.passed\n")
    check.chmod(0o755)
    passed = check.with_suffix(".passed")
    passed.touch()
    job = lab.start("srun --mpi=none --time=10 --cosched=class90 witness spin 90")
    wait_flipping(wait_for(lab, "witness"))
    before = passed.stat().st_size

    wait_until(lambda: passed.stat().st_size >= before + 4, "health checks", timeout=40)

    assert lab.node_states() == {"n1": "allocated"}
    assert "not responding" not in lab.logs()
    assert status(lab)["steps"][0]["state"] != "paused"

    # slurmctld looks for jobs past their limit every 30 s.
    lab.run(
        f"scontrol update JobId={status(lab)['steps'][0]['job']} EndTime=now+1",
        user="root",
        check=True,
    )
    while "TIME LIMIT" not in (line := job.stderr.readline()):
        assert line
    wait_until(lambda: not named(lab, "witness"), "the task to end", timeout=5)


@pytest.fixture
def small_memory(lab):
    """A cgroup with room for 64 MiB."""
    group = Path("/sys/fs/cgroup/memory/cosched-test")
    if not group.parent.exists():
        pytest.skip("needs the memory controller of cgroup v1")
    group.mkdir(exist_ok=True)
    (group / "memory.limit_in_bytes").write_text("64M")
    (group / "memory.swappiness").write_text("0")
    yield group
    lab.reset()
    group.rmdir()


def test_running_out_of_memory_ends_the_step(lab, small_memory):
    greedy = f"{sys.executable} -c 'input(); b\"x\" * 2**29'"
    job = lab.start(f"{ON_N1} --cosched=class90 sh -c 'witness spin 30 & exec \"$@\"' sh {greedy}")
    task = wait_for(lab, "python3")
    (small_memory / "cgroup.procs").write_text(str(task.pid))
    wait_flipping(task)

    job.communicate("\n", timeout=15)

    assert job.returncode == 128 + signal.SIGKILL
    assert "oom_kill 1" in (small_memory / "memory.oom_control").read_text()
    wait_until(lambda: not named(lab, "witness"), "the rest of the step to end")


def test_exclusive_refuses_part_of_a_node_and_the_sample_admits_it(make_lab):
    lab = make_lab(nodes=1, cpus_per_node=2, slurm_conf={"TaskPlugin": "task/affinity"})
    lab.policy(EXCLUSIVE)
    threads_per_core = lab.run("lscpu --parse=core | grep -v '#' | head -2 | uniq").stdout.split()
    if len(threads_per_core) < 2:
        pytest.skip("the machine's first two CPUs are one core")

    part = lab.run(f"{ON_N1} -n1 --cosched=quick witness doze 0.5", check=True)
    whole = lab.run(f"{ON_N1} -n1 --exclusive --cosched=quick,strict true", check=True)
    step = lab.run(f"salloc -Q -n2 {ON_N1} -n1 --exact --cosched=quick,strict true", check=True)

    assert (part.stdout, whole.stderr, step.stderr) == ("", "", "")
    assert notices(part.stderr) == [
        "cosched: n1: class quick is for jobs that hold the whole node, and this one has 1 of 2 "
        "cores (use --exclusive); the job runs normally"
    ]
    assert lab.sbatch("--exclusive --cosched=quick,strict --wrap='echo ran'") == "ran\n"

    lab.policy((paths.CHECKOUT / "etc/cosched.conf").read_text())
    first_command = re.findall(r"^    (srun .*)", (paths.CHECKOUT / "README.md").read_text(), re.M)[
        0
    ]
    (lab.shared / "app").write_text("#!/bin/sh\necho $SLURM_JOB_CPUS_PER_NODE\n")
    (lab.shared / "app").chmod(0o755)
    job = lab.run(first_command, check=True)
    assert (job.stdout, job.stderr) == ("1\n", "") and "joins class class90" in lab.syslog("n1")
