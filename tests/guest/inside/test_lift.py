"""A kernel with a real-time budget for each cgroup, as EL8 has, under Slurm's own units."""

import os
import signal
from pathlib import Path

import pytest

from guest.inside.node import POLICY, USER, find, restart_slurm, run, start
from jobs import MS, SECOND, is_realtime, phase, spans, wait_flipping
from lab import cgroups, paths, wait_until

SYSCTL = Path("/proc/sys/kernel/sched_rt_runtime_us")
LIFT = "KernelGuard=lift\nProtect=napper\n"


@pytest.fixture(scope="module", autouse=True)
def a_cgroup_for_each_task(shared_node):
    config = next(paths.CHECKOUT.glob("build/guests/linux-budgets/boot/config-*"))
    run(f"mount -t tmpfs none /boot; cp {config} /boot")
    run("echo JobAcctGatherType=jobacct_gather/cgroup >>/etc/slurm/slurm.conf")
    restart_slurm("")


@pytest.fixture(autouse=True)
def lifting(node):
    paths.POLICY.write_text(POLICY + LIFT)
    yield
    run("scancel --partition=all")
    wait_until(lambda: SYSCTL.read_text() == "950000\n", "the throttling to come back", 60)


def cpu_cgroup(pid):
    lines = [line.split(":", 2) for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines()]
    wanted = "cpu" if cgroups.version() == 1 else ""
    return next(path for _, controllers, path in lines if wanted in controllers.split(","))


def test_without_it_the_refusal_and_the_doctor_name_it():
    paths.POLICY.write_text(POLICY)

    refusal = start(f"{USER} srun --cosched=class90 true").communicate()[1]

    assert "no real-time budget" in refusal and "KernelGuard=lift" in refusal
    assert "KernelGuard=lift" in start("cosched doctor --quick").communicate()[0]
    paths.POLICY.write_text(POLICY + LIFT)
    assert "realtime" not in start("cosched doctor --quick").communicate()[0]


def test_the_main_job_stays_in_slurms_cgroups():
    job = start(f"{USER} srun -n2 --cosched=class90,strict witness spin 8")
    task = find("witness")

    assert "/task_" in cpu_cgroup(task.pid) and SYSCTL.read_text() == "-1\n"
    stdout, stderr = job.communicate(timeout=100)
    # Under emulation, this test's own search for the task can fill the windows.
    assert [line for line in stderr.splitlines() if "the work of python3" not in line] == []
    assert abs(phase([first for first, _ in spans(stdout)["n1"]], SECOND)) < 30 * MS


def test_the_unit_and_protect():
    run(
        "coschedd --stop; cp /bin/sleep /run/napper; systemd-run -u napper -p CPUWeight=50 "
        "/run/napper 200"
    )
    run(f"cp {paths.PREFIX}/lib/systemd/system/coschedd.service /run/systemd/system")
    run("mkdir /run/systemd/system/coschedd.service.d")
    Path("/run/systemd/system/coschedd.service.d/cpu.conf").write_text("[Service]\nCPUWeight=50\n")
    run("systemctl daemon-reload; systemctl start coschedd")
    try:
        daemon, napper = find("coschedd"), find("napper")
        find("cosched-clerk")
        start(f"{USER} srun --cosched=class90,strict witness doze 60")
        wait_flipping(find("witness"), 30)
        wait_until(lambda: is_realtime(napper), "Protect", 30)
        run("systemctl daemon-reload")

        wait_flipping(find("witness"))
        assert "napper.service" in cpu_cgroup(napper.pid)
        assert run("systemctl show -P MainPID coschedd") == f"{daemon.pid}\n"
    finally:
        run("systemctl stop coschedd napper")
    assert not Path(f"/proc/{daemon.pid}").exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_the_guard_brings_the_throttling_back(number):
    start(f"{USER} srun --cosched=class90,strict witness doze 60")
    task = find("witness")
    wait_flipping(task, 30)
    stepd = int(run(f"ps -o ppid= {task.pid}"))

    os.kill(stepd, signal.SIGSTOP)  # or the step would rejoin at once
    os.kill(find("coschedd").pid, number)
    try:
        wait_until(lambda: SYSCTL.read_text() == "950000\n", "the throttling to come back")
        assert not is_realtime(task)
    finally:
        os.kill(stepd, signal.SIGCONT)
    wait_flipping(task, 30)
