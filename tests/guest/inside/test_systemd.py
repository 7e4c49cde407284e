"""A Debian system as a site has it: Slurm's own units under systemd, and no lab."""

import json
import os
from pathlib import Path

import pytest

from apps import CC, COSCHED, shell
from guest.inside.node import POLICY, USER, WORK, find, run, start
from jobs import MS, SECOND, phase, spans, wait_flipping, window_share
from lab import paths, wait_until

pytestmark = pytest.mark.usefixtures("node")


def test_the_main_job():
    output = run(f"{USER} srun --cosched=class90,strict witness doze 6")

    assert abs(phase([first for first, _ in spans(output)["n1"]], SECOND)) < 30 * MS
    assert "slurm" not in Path(f"/proc/{find('coschedd').pid}/cgroup").read_text()


def test_the_window_goes_to_a_busy_service_and_the_weight_comes_back():
    start(f"{USER} srun --cosched=half,strict witness spin 100")
    task = find("witness")
    cgroup = Path(f"/proc/{task.pid}/cgroup").read_text().removeprefix("0::").strip()
    weight = Path(f"/sys/fs/cgroup{cgroup.partition('/user')[0]}/cpu.weight")
    run(f"systemd-run --unit=busy taskset $(taskset -p {task.pid} | cut -d: -f2) md5sum /dev/zero")
    try:
        share = window_share(find("md5sum"), task)
    finally:
        run("systemctl stop busy")

    print(f"the service got {share:.0%} of the window")
    assert share >= 0.9
    assert weight.read_text() == "1\n"
    run(f"kill {find('coschedd').pid}")
    wait_until(lambda: weight.read_text() == "100\n", "the step's weight")
    wait_for_scope(100)


def wait_for_scope(weight):
    (file,) = Path("/sys/fs/cgroup/system.slice").glob("*slurmstepd.scope/cpu.weight")
    wait_until(lambda: int(file.read_text()) == weight, f"the scope to weigh {weight}", 30)
    return file


def test_slurms_scope_yields_only_while_it_holds_no_other_job():
    start(f"{USER} srun --cosched=class90,strict sleep 100")
    find("sleep")
    file = wait_for_scope(1)

    assert run(f"{USER} srun cat {file}") == "100\n"
    wait_for_scope(1)
    file.write_text("250")  # as systemd would
    wait_for_scope(1)
    run("cosched off")
    wait_for_scope(250)
    file.write_text("100")
    run("cosched on")
    wait_for_scope(1)
    run("scancel --partition=all")
    wait_for_scope(100)


def test_detach():
    shell(f"{CC} -O0 $apps/puppet.c -o puppet {COSCHED}", paths.PREFIX, WORK)

    seen = run(f"{USER} srun --cosched=quick ./puppet state detach watch attach watch")

    assert seen.split() == ["attached", "plain", "favored"]


def test_the_pmix_hook_beside_open_mpi():
    libraries = "$(pkg-config --cflags --libs pmix cosched) -lcosched-pmix"
    shell(
        f"mpicc -D_GNU_SOURCE -DWITH_MPI $apps/phases.c {libraries} -o phases", paths.PREFIX, WORK
    )

    # Where Slurm cannot load the packaged PMIx, as in Debian testing, MPI runs as a singleton.
    launcher = "pmix" if "pmix" in run("srun --mpi=list 2>&1").split() else "none"
    print(f"--mpi={launcher}")

    seen = run(f"{USER} srun --mpi={launcher} --cosched=quick ./phases io compute")

    assert seen.split() == ["plain", "favored"], seen


def test_our_own_ptp4l_serves():
    paths.POLICY.write_text(POLICY.replace("ClockSource=none", "PtpInterface=ptp0 PtpMaster=n1"))
    start(f"{USER} srun --cosched=class90 sleep 100")
    find("sleep")
    paths.POLICY.write_text(POLICY)

    def clock():
        return json.loads(run("cosched status --json"))["clock"]

    wait_until(lambda: clock()["synchronized"], "ptp4l to serve", timeout=60)
    assert clock()["source"] == "ptp"


def test_a_kernel_thread_is_protected_while_a_step_runs():
    thread = int(run("pgrep -x oom_reaper"))
    paths.POLICY.write_text(POLICY + "Protect=oom_reap*\n")
    start(f"{USER} srun --cosched=class90,strict sleep 100")
    find("sleep")
    paths.POLICY.write_text(POLICY)

    wait_until(lambda: os.sched_getparam(thread).sched_priority == 45, "the thread to be raised")
    run("scancel --partition=all")
    wait_until(lambda: os.sched_getscheduler(thread) == os.SCHED_OTHER, "its own level", 30)


def test_slurmd_restarts_in_mid_step():
    run("mkfifo /tmp/pipe")
    job = start(f"{USER} srun --cosched=class90,strict head -n1 /tmp/pipe")
    task, daemon = find("head"), find("coschedd")
    wait_flipping(task)

    run("systemctl restart slurmd")

    wait_flipping(task)
    assert find("coschedd").pid == daemon.pid
    run("echo done >/tmp/pipe")
    assert job.communicate(timeout=60) == ("done\n", "")
    assert spans(run(f"{USER} srun --cosched=class90,strict witness doze 3"))


def test_a_default_by_partition_and_a_record():
    paths.POLICY.write_text(POLICY + "ClassName=ours AllowAccounts=physics DefaultFor=all\n")
    try:
        assert spans(run(f"{USER} srun -A physics witness doze 3"))
        assert run(f"{USER} srun -A art witness doze 2") == ""
        run(f"{USER} srun -A physics --cosched=ours,strict,report=proof sleep 2")
    finally:
        paths.POLICY.write_text(POLICY)
    assert ": co-scheduled; class ours" in run("cosched report proof")
    assert "plugin" not in run("cosched doctor || true")
