"""Other ways to set Slurm up than the lab's usual one."""

import os
import re
import select
import signal
import time
from pathlib import Path

import pytest

from jobs import (
    ON_N1,
    QUICK,
    QUICK_CLASS,
    SWAP_LIMIT,
    is_restored,
    named,
    notices,
    status,
    wait_flipping,
    wait_for,
)
from lab import PTP_POLICY, wait_until

CPU = Path("/sys/fs/cgroup/cpu")
needs_v1 = pytest.mark.skipif(not (CPU / "cpu.shares").exists(), reason="needs cgroup v1")


@pytest.mark.parametrize("tracker", ["linuxproc", "pgid"])
def test_tracking_without_cgroups(make_lab, tracker):
    lab = make_lab(nodes=1, slurm_conf={"ProctrackType": f"proctrack/{tracker}"})
    lab.policy(QUICK)
    lab.start(f"{ON_N1} --oversubscribe tail -f /dev/null")
    script = "(witness doze 60 &); sh -c 'sleep 60 & read line'; cat"
    job = lab.start(f'{ON_N1} --oversubscribe --cosched=quick,strict sh -c "{script}"')
    grandchild = wait_for(lab, "sleep")
    wait_flipping(grandchild)

    print(file=job.stdin, flush=True)  # which orphans the grandchild

    wait_flipping(wait_for(lab, "cat"))
    wait_flipping(grandchild)
    wait_flipping(wait_for(lab, "witness"))  # an orphan from birth
    assert status(lab)["steps"][0]["threads"] == 4
    os.kill(wait_for(lab, "coschedd").pid, signal.SIGTERM)
    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")
    assert is_restored(lab)


def test_confined_to_cores(make_lab):
    lab = make_lab(
        nodes=1,
        cpus_per_node=2,
        slurm_conf={"TaskPlugin": "task/cgroup,task/affinity"},
        cgroup_conf={"ConstrainCores": "yes"},
    )
    lab.policy(QUICK)
    job = lab.start(f"{ON_N1} -n1 --cosched=quick,strict sleep 60")
    task = wait_for(lab, "sleep")

    wait_flipping(task)

    assert len(os.sched_getaffinity(task.pid)) == 1
    assert os.sched_getaffinity(wait_for(lab, "coschedd").pid) == set(lab.cpus("n1"))
    assert job.poll() is None


@pytest.mark.skipif(not (CPU / "cpu.rt_runtime_us").exists(), reason="needs real-time budgets")
@pytest.mark.parametrize("mode", ["optional", "required"])
def test_a_cpu_cgroup_without_a_realtime_budget(make_lab, mode):
    lab = make_lab(nodes=1, plugstack=mode)
    group = CPU / "cosched-test-n1"  # the lab removes what is named after its nodes
    group.mkdir()
    (group / "cgroup.procs").write_text(str(wait_for(lab, "slurmd").pid))

    lenient = lab.run(f"{ON_N1} --cosched=class90 echo ran", check=True)
    strict = lab.run(f"{ON_N1} --cosched=class90,strict echo ran")

    assert (lenient.stdout, strict.stdout, strict.returncode != 0) == ("ran\n", "", True)
    for job in (lenient, strict):
        (line,) = notices(job.stderr)
        assert line.startswith("cosched: n1: the kernel refuses the level fifo:10")
        assert "can set KernelGuard=lift" in line


@needs_v1
def test_a_cpu_cgroup_of_the_steps_own_yields_and_is_restored(make_lab):
    lab = make_lab(nodes=1)
    # No real-time level, for which the group would need a budget.
    lab.policy(
        "ClockSource=none\nClassName=gentle Favored=nice:-5 Period=200ms Duty=50 Window=fixed\n"
    )
    group = CPU / "cosched-test-n1/step_0"
    group.mkdir(parents=True)
    shares = group / "cpu.shares"
    shares.write_text("777")
    (group / "cgroup.procs").write_text(str(wait_for(lab, "slurmd").pid))

    lab.start(f"{ON_N1} --cosched=gentle,strict sleep 60")

    for weight in ("2\n", "777\n", "2\n"):
        wait_until(lambda weight=weight: shares.read_text() == weight, f"the weight {weight}")
    os.kill(wait_for(lab, "coschedd").pid, signal.SIGTERM)
    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")
    assert shares.read_text() == "777\n"


def packets_a_second(lab):
    """The UDP that reaches n1, all of which is PTP."""

    def count():
        snmp = Path(f"/proc/{init}/net/snmp").read_text().splitlines()
        names, values = (line.split() for line in snmp if line.startswith("Udp:"))
        return int(values[names.index("InDatagrams")])

    init = wait_for(lab, "init").pid
    before = count()
    time.sleep(5)
    return (count() - before) / 5


def nodes_behind(lines):
    counts = (re.match(r"cosched: n\d+(?: and (\d+) more nodes)?:", line)[1] for line in lines)
    return sum(1 + int(more or 0) for more in counts)


def test_thirty_two_nodes(make_lab):
    lab = make_lab(nodes=32)
    # 32 launches on a few cores delay time stamps by milliseconds.
    lab.start_ptp_master("MaxClockError=1s\n" + PTP_POLICY + QUICK_CLASS)

    def join(nodes):
        srun = f"srun --mpi=none --oversubscribe -w 'n[1-{nodes}]' --cosched=class90,strict"
        job = lab.start(f"{srun} sh -c 'hostname; exec sleep 100'")
        assert {job.stdout.readline().strip() for _ in range(nodes)} == set(lab.nodes[:nodes])

    join(2)
    with_two = packets_a_second(lab)
    join(32)
    with_all = packets_a_second(lab)
    mistyped = lab.run("srun --mpi=none --oversubscribe -N32 --cosched=clas90 true", check=True)

    for node in lab.nodes:
        assert status(lab, node)["steps"][-1]["flips"] > 0
    assert 0 < with_all < with_two + 3  # delay requests go out at random moments
    assert len(mistyped.stderr.splitlines()) == 1

    # One cause strikes only n20, and another all the other nodes.
    lab.run("scancel --signal=KILL --partition=lab", user="root")
    lab.run("cosched off --reason=mending", "n20", "root", check=True)
    limited = f"{SWAP_LIMIT} 9000000 sleep 5"
    job = lab.run(
        f"srun --mpi=none --oversubscribe -N32 --cosched=class90,report=r {limited}", timeout=120
    )

    of_all = [line for line in notices(job.stderr) if "RLIMIT_RTTIME" in line]
    assert len(of_all) <= 5 and nodes_behind(of_all) == 31
    assert any(
        line.startswith("cosched: n20: ") and "mending" in line for line in notices(job.stderr)
    )
    assert all("RLIMIT_RTTIME" in lab.syslog(node) for node in lab.nodes if node != "n20")
    assert "RLIMIT_RTTIME" in next(lab.shared.glob("r/*.n7.json")).read_text()


def test_one_strict_refusal_among_thirty_two_nodes_ends_every_task(make_lab):
    lab = make_lab(nodes=32)
    lab.policy(QUICK)
    # This node waits a while for its clock, so it refuses when the others run.
    lab.path("n9", "/run/own.conf").write_text("PtpSocket=/run/nobody-home\n" + QUICK_CLASS)
    lab.run(f"mount --bind /run/own.conf {lab.policy_path}", "n9", "root", check=True)

    # The allocation outlasts the steps, so its end cannot do the cleaning up.
    srun = "srun --mpi=none --cosched=quick,strict sleep 600 2>/dev/null"
    job = lab.start(f"salloc -Q -N32 sh -c 'while read _; do {srun} </dev/null; echo $?; done'")

    for _ in range(3):  # it is a race whether a node's cancelling outlives the node's tasks
        print(file=job.stdin, flush=True)
        assert select.select([job.stdout], [], [], 120)[0], "srun has not ended"
        assert int(job.stdout.readline()) != 0
        wait_until(
            lambda: not any(named(lab, "sleep", node) for node in lab.nodes),
            "every task to end",
            timeout=60,
        )


def test_thirty_two_nodes_that_lose_their_master_say_so_in_a_few_lines(make_lab):
    lab = make_lab(nodes=32)
    master = lab.start_ptp_master()
    # Not strict: 32 launches on a few cores delay time stamps, and some nodes drop out for a while.
    job = lab.start("srun --mpi=none -N32 --cosched=class90 sh -c 'hostname; exec cat'")
    assert {job.stdout.readline().strip() for _ in lab.nodes} == set(lab.nodes)
    wait_until(
        lambda: all("the clock is good" in lab.syslog(node) for node in lab.nodes),
        "each node to have had a clock",
        timeout=180,
    )

    master.terminate()
    wait_until(
        lambda: all("no usable clock" in lab.syslog(node) for node in lab.nodes),
        "each node to log its own cause",
        timeout=180,
    )

    told = notices(job.communicate(timeout=60)[1])
    print(*told, sep="\n")
    lost = [line for line in told if "no usable clock (ptp: its error may be" in line]
    assert len(lost) <= 6  # three for the loss, and as many for those that dropped out before
    assert nodes_behind(line for line in told if "no usable clock" in line) >= 32
