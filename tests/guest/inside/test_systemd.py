"""A Debian system as a site has it: Slurm's own units under systemd, and no lab."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from apps import CC, COSCHED, shell
from jobs import MS, SECOND, phase, spans, wait_flipping, window_share
from lab import install, paths, processes, wait_until

SLURM_CONF = """
ClusterName=guest
SlurmctldHost=n1(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmdParameters=config_overrides
MessageTimeout=60
MailProg=/bin/true
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup,task/affinity
SelectType=select/cons_tres
NodeName=n1 NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=1 ThreadsPerCore=1
PartitionName=all Nodes=ALL Default=YES
"""
POLICY = """ClockSource=none
ClassName=class90
ClassName=half Duty=50
ClassName=quick Period=200ms Duty=70
"""
USER = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
WORK = Path("/tmp")


def start(command):
    env = {"PATH": f"{paths.PREFIX}/bin:{paths.SYSTEM_PATH}", "HOME": str(WORK)}
    env |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMP_NUM_THREADS": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(["bash", "-c", command], cwd=WORK, env=env, text=True, **pipes)


def run(command):
    process = start(command)
    stdout, stderr = process.communicate(timeout=200)
    assert process.returncode == 0, f"{command}\n{stdout}{stderr}"
    assert "cosched:" not in stderr
    return stdout


def find(comm):
    def found():
        return [each for each in processes.snapshot(1, all_threads=False) if each.comm == comm]

    return wait_until(found, comm, timeout=60)[0]


@pytest.fixture(scope="module", autouse=True)
def site():
    install.install_cosched()
    paths.POLICY.write_text(POLICY)
    Path("/etc/slurm/slurm.conf").write_text(SLURM_CONF)
    Path("/etc/slurm/cgroup.conf").write_text("ConstrainCores=yes\n")
    Path("/etc/slurm/plugstack.conf").write_text(
        f"required {paths.PREFIX}/lib/slurm/spank_cosched.so\n"
    )
    print(run("dpkg-query --show systemd slurmd openmpi-bin libpmix-dev linuxptp libcgroup-dev"))
    # The guest's /var/log starts empty.
    run("install -d -o munge /var/log/munge; install -d -o slurm /var/log/slurm")
    # Slurm will not listen on a machine whose only address is the loopback's.
    run("ip link add ptp0 type veth peer ptp1; ip address add 10.79.0.1/24 dev ptp0")
    run("for link in lo ptp0 ptp1; do ip link set $link up; done")
    run("systemctl start munge && systemctl start slurmctld slurmd || ! journalctl --lines=40")
    wait_until(lambda: run("sinfo -ho %T") == "idle\n", "slurmd to register", timeout=120)


@pytest.fixture(autouse=True)
def idle_afterwards():
    yield
    run("scancel --partition=all")
    print(run("journalctl --no-pager --quiet --lines=20"))
    wait_until(lambda: run("sinfo -ho %T") == "idle\n", "the node to be idle", timeout=60)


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
    assert share >= 0.45
    assert weight.read_text() == "1\n"
    run(f"kill {find('coschedd').pid}")
    wait_until(lambda: weight.read_text() == "100\n", "the step's weight")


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
