"""Other ways to set Slurm up than the lab's usual one."""

import os
import signal
import time
from pathlib import Path

import pytest

from jobs import (
    ON_N1,
    QUICK,
    QUICK_CLASS,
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
        assert "give it a cpu.rt_runtime_us" in line


@needs_v1
def test_a_cpu_cgroup_of_the_steps_own_yields_and_is_restored(make_lab):
    lab = make_lab(nodes=1)
    # No real-time level, for which the group would need a budget.
    lab.policy("ClockSource=none\nClassName=gentle Favored=nice:-5 Period=200ms Duty=50\n")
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


def test_sixty_four_nodes(make_lab):
    lab = make_lab(nodes=64)
    lab.start_ptp_master(PTP_POLICY + QUICK_CLASS)

    def join(nodes):
        srun = f"srun --mpi=none --oversubscribe -w 'n[1-{nodes}]' --cosched=class90,strict"
        job = lab.start(f"{srun} sh -c 'hostname; exec sleep 100'")
        assert {job.stdout.readline().strip() for _ in range(nodes)} == set(lab.nodes[:nodes])

    join(2)
    with_two = packets_a_second(lab)
    join(64)
    with_all = packets_a_second(lab)
    mistyped = lab.run("srun --mpi=none --oversubscribe -N64 --cosched=clas90 true", check=True)

    for node in lab.nodes:
        assert status(lab, node)["steps"][-1]["flips"] > 0
    assert 0 < with_all < with_two + 3  # delay requests go out at random moments
    assert len(mistyped.stderr.splitlines()) == 1
