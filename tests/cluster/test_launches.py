"""Every way that people launch. The programs report how the kernel has treated them."""

import os
import shutil

import pytest

from apps import CC, COSCHED, SOURCES, shell
from jobs import QUICK
from lab import wait_until

TWO_RANKS = "2 ranks, 2 of 2 threads follow"


@pytest.fixture
def lab(lab):
    lab.policy(QUICK)
    return lab


@pytest.fixture
def make_lab(make_lab):
    def make(**layout):
        lab = make_lab(**layout)
        lab.policy(QUICK)
        return lab

    return make


def lines(lab, command, **options):
    job = lab.run(command, check=True, **options)
    assert "cosched:" not in job.stderr
    return sorted(job.stdout.splitlines())


def batch(lab, options, script):
    (lab.shared / "job").write_text(f"#!/bin/bash\n{script}\n")
    return sorted(lab.sbatch(f"{options} job").splitlines())


@pytest.mark.smoke
def test_mpirun_in_a_batch_job_has_the_first_nodes_ranks_favored_too(lab):
    assert batch(lab, "-N2 --cosched=quick", "mpirun.openmpi mpi-follow") == [TWO_RANKS]


def test_a_batch_script_and_its_steps_inherit_the_option(lab):
    script = "follow script; srun follow step"
    assert batch(lab, "-N2 --cosched=quick", script) == ["n1 script", "n1 step", "n2 step"]


def test_job_array(lab):
    output = batch(lab, "--array=1-3 --cosched=quick", "srun follow $SLURM_ARRAY_TASK_ID")
    assert sorted(line.split(maxsplit=1)[1] for line in output) == ["1", "2", "3"]


def test_heterogeneous_job(make_lab):
    # Only the backfill scheduler starts these.
    backfill = {"SchedulerType": "sched/backfill", "SchedulerParameters": "bf_interval=1"}
    lab = make_lab(slurm_conf=backfill)
    both = "srun --cosched=quick -w n1 mpi-follow : --cosched=quick -w n2 mpi-follow"
    # Under PMIx, the srun of Slurm 22.05 often hangs after such a step, with no plugin too.
    job = lab.start(f"exec timeout --signal=KILL 30 {both}")
    assert job.stdout.readline() == TWO_RANKS + "\n"
    lab.reset()
    lab.policy(QUICK)
    first = "srun --mpi=none --cosched=quick -w n1 follow a : -w n2 follow b"
    assert lines(lab, first) == ["n1 a", "n2 b"]
    script = "#SBATCH -w n1 --cosched=quick\n#SBATCH hetjob\n#SBATCH -w n2 --cosched=quick\n"
    assert batch(lab, "", script + "srun --mpi=none follow a : follow b") == ["n1 a", "n2 b"]


def test_overlapping_steps_come_and_go_beside_a_busy_one(lab):
    script = """
        srun --overlap mpi-follow done | {
            read started
            srun --overlap follow beside
            touch done
            cat
        }"""
    lines = batch(lab, "-N2 --cosched=quick", script)

    # The second step's slurmstepd shares its CPU with the busy rank, which may step aside for it.
    lines = [line for line in lines if "the job keeps waiting for" not in line]
    assert lines == [TWO_RANKS, "n1 beside", "n2 beside"]


def test_multi_prog(lab):
    (lab.shared / "programs").write_text("0 follow ocean\n1 env follow atmosphere\n")
    command = "srun -N2 --cosched=quick --multi-prog programs"
    assert lines(lab, command) == ["n1 ocean", "n2 atmosphere"]


@pytest.mark.parametrize("request_", ["srun --cosched=quick", "MP_PRIORITY=quick srun"])
def test_srun_export_none(lab, request_):
    assert lines(lab, f"{request_} -N2 --export=NONE {lab.prefix}/bin/follow") == ["n1", "n2"]


def test_sbatch_export_none(lab):
    script = f"{lab.prefix}/bin/follow script; srun {lab.prefix}/bin/follow step"
    output = batch(lab, "-N2 --export=NONE --cosched=quick", script)
    assert output == ["n1 script", "n1 step", "n2 step"]


def test_a_suspended_job_leaves_its_cpus_to_another_and_follows_again_when_resumed(lab):
    with lab.start("srun -N2 --cosched=quick mpi-follow resumed") as job:
        assert job.stdout.readline() == "started\n"
        job_id = lab.run("squeue --noheader --format=%A", check=True).stdout.strip()
        lab.run(f"scontrol suspend {job_id}", user="root", check=True)
        wait_until(
            lambda: all(
                process.state != "R"
                for node in lab.nodes
                for process in lab.processes(node)
                if process.comm == "mpi-follow"
            ),
            "the ranks to stop",
        )
        assert lines(lab, "srun -N2 --cosched=quick mpi-follow", user="bob") == [TWO_RANKS]
        lab.run(f"scontrol resume {job_id}", user="root", check=True)
        (lab.shared / "resumed").touch()
        assert job.communicate(timeout=30) == (f"{TWO_RANKS}\n", "")


def test_openmp_and_shared_memory_on_a_node_of_two_cpus(make_lab):
    lab = make_lab(nodes=1, cpus_per_node=2)
    for policy in ("active", "passive"):
        hybrid = f"OMP_NUM_THREADS=2 OMP_WAIT_POLICY={policy} srun -n1 -c2 --cosched=quick"
        assert lines(lab, f"{hybrid} mpi-follow") == ["1 ranks, 2 of 2 threads follow"], policy
    no_network = "OMP_NUM_THREADS=1 OMPI_MCA_btl=self,vader srun -n2 --cosched=quick"
    assert lines(lab, f"{no_network} mpi-follow") == [TWO_RANKS]


def test_mpich(lab):
    if not shutil.which("mpicc.mpich"):
        pytest.skip("needs mpicc.mpich")
    source = SOURCES.parent / "programs/mpi-follow.c"
    shell(f"mpicc.mpich -D_GNU_SOURCE -fopenmp {source} -o app", lab.prefix, lab.shared)
    # UCX would take the lab's nodes for one machine.
    assert batch(lab, "-N2 --cosched=quick", "UCX_TLS=tcp,self mpiexec.mpich ./app") == [TWO_RANKS]


def test_mpi4py(lab):
    shutil.copy(SOURCES / "follow.py", lab.shared)
    command = "srun -N2 --cosched=quick /usr/bin/python3 follow.py"
    assert lines(lab, command) == ["2 of 2 ranks follow"]


def test_the_shell_of_salloc_stays_plain_while_its_steps_follow(make_lab):
    lab = make_lab(slurm_conf={"LaunchParameters": "use_interactive_step"})
    (lab.shared / "typed").write_text(
        "hostname >where\n"
        "srun follow >steps &\n"
        "while kill -0 $!; do cut -d' ' -f41 /proc/$$/stat >>policies; sleep 0.02; done\n"
    )
    for command, host in (("", "n1"), ("bash", "head")):
        terminal = f"script -qec 'salloc -N2 --cosched=quick {command}' /dev/null"
        with lab.start(terminal) as session:
            session.stdin.write(". typed; exit\n")
            session.stdin.flush()
            session.wait(timeout=30)
        assert lines(lab, "cat where steps; rm steps") == sorted([host, "n1", "n2"])
        assert set(lines(lab, "cat policies; rm policies")) == {str(os.SCHED_OTHER)}


def in_container(lab, option, route, program):
    """Run as root in mount and PID namespaces that hide /run."""
    (lab.shared / "bound").mkdir()
    (lab.shared / "inside").write_text(
        f"mount --bind -o ro /run/cosched bound\nmount -t tmpfs tmpfs /run\n{route}\n{program}\n"
    )
    container = "unshare --mount --pid --fork --mount-proc bash -e inside"
    job = lab.run(f"srun -N1 --mpi=none --cosched={option} {container}", user="root", check=True)
    assert job.stderr == ""
    return " ".join(job.stdout.split())


ELSEWHERE = "export COSCHED_SOCKET=$PWD/bound/public.sock"
IN_PLACE = "mkdir /run/cosched; mount --bind bound /run/cosched"


@pytest.mark.parametrize(
    ("route", "seen"),
    [
        ("", "outside favored favored"),
        (ELSEWHERE, "attached plain favored"),
        (IN_PLACE, "attached plain favored"),
    ],
    ids=["none", "elsewhere", "in place"],
)
def test_a_container_is_scheduled_but_needs_a_route_to_detach(lab, route, seen):
    shell(f"{CC} $apps/puppet.c -o puppet {COSCHED}", lab.prefix, lab.shared)
    assert in_container(lab, "quick", route, "./puppet state detach watch attach watch") == seen


def test_cosched_detached_takes_the_same_route(lab):
    program = "cosched detached -- cut -d' ' -f41 /proc/self/stat"
    assert in_container(lab, "quick", ELSEWHERE, program) == str(os.SCHED_OTHER)
