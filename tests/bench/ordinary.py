"""Unchanged jobs of many kinds, plain against class90, with no noise to absorb."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

import apps
from analysis.turns import take_turns
from bench import choice, jobs, paused, records
from bench.applications import MELT
from bench.estimate import difference, mean, ratio
from bench.table import Row
from lab import Lab, paths

ROUNDS = 10
PAUSED_LIMIT = 1.02

WATER = """
    gmx -quiet solvate -cs spc216 -box 3.5 -o water.gro
    printf '#include "oplsaa.ff/%s.itp"\\n' forcefield spce >topol.top
    printf '[system]\\nwater\\n[molecules]\\nSOL %s\\n' $(grep -c OW water.gro) >>topol.top
    printf 'integrator=steep\\nnsteps=100\\ndefine=-DFLEXIBLE\\n' >relax.mdp
    printf 'nsteps=600\\ndt=0.001\\n' >run.mdp
    gmx -quiet grompp -f relax.mdp -c water.gro -o relax.tpr; gmx -quiet mdrun -nt 1 -deffnm relax
    gmx -quiet grompp -f run.mdp -c relax.gro
"""
BUILD = f"""
    mkdir tree; cp -r {paths.CHECKOUT}/clocksync tree
    printf 'CPPFLAGS=-D_GNU_SOURCE -I.\\nCFLAGS=-O2\\n' >tree/Makefile
    echo 'all: $(patsubst %.c,%.o,$(wildcard */*.c))' >>tree/Makefile; chmod -R a+rwX tree
"""
PETSC = f"mpicc -O2 -o laplace {jobs.PROGRAMS}/laplace.c $(pkg-config --cflags --libs PETSc)"
ZEROMQ = f"{apps.CC} -o contexts $apps/zmq_contexts.c -lzmq"
GO = f"GOCACHE=$PWD/cache go build {jobs.PROGRAMS}/pipeline.go"
PYTHON = f"cp {jobs.PROGRAMS}/workers.py ."
TALKER = f"mpicc -D_GNU_SOURCE -O2 -o talker {jobs.PROGRAMS}/talker.c"
BARE_MPI = f"mpicc -O2 -o bare-mpi {jobs.PROGRAMS}/bare-mpi.c"
# By default it looks for its workers' end every 5 s, which would round the time. PyTorch 1.13
# cannot parse the defaults of --redirects and --tee under Python 3.11; these name no worker.
TORCHRUN = "torchrun --standalone --nproc_per_node=2 --monitor_interval=0.1 -r 2:1 -t 2:1"


class Job(NamedTuple):
    """One that prints two numbers has measured its longest stall, which is the second."""

    name: str
    command: str  # after srun and its options
    preparation: str = ""
    limit: float = 1.05
    option: str = ""  # after the class
    least_favored: float = 0  # a target for the share of its time, in percent


def _parallel(ranks: str) -> list[Job]:
    return [
        Job("Checkpoints with fsync", f"{ranks} mpi-files checkpoint 15"),
        Job("Synced writes", f"{ranks} mpi-files synced 200"),
        Job("Direct writes", f"{ranks} mpi-files direct 250"),
        Job("Buffered writes", f"{ranks} mpi-files buffered 300"),
        Job(
            "LAMMPS",
            f"{ranks} lmp -in melt -screen none",
            f"sed '/^run/s/ *[0-9]*$/ 1500/' {MELT} >melt",
        ),
        Job("GROMACS", f"{ranks} gmx_mpi -quiet -nobackup mdrun -ntomp 1 -noconfout", WATER),
        Job("PETSc", f"{ranks} ./laplace", PETSC),
        Job("Heavy output", f"{ranks} ./talker times >/dev/null", TALKER),
        Job("MPI_Init and MPI_Finalize", f"{ranks} ./bare-mpi", BARE_MPI),
    ]


TASK = "--mpi=none -c2"
ON_ONE_NODE = [
    *_parallel("-n2"),
    Job("Calls that need each CPU's worker", f"{TASK} beside drain 150"),
    Job("Threads that sleep on locks", f"{TASK} beside locks 8000"),
    Job("Nested OpenMP", f"{TASK} omp-nested 1500"),
    Job(
        "A JVM with G1",
        f"{TASK} java -XX:+UseG1GC -Xmx512m Garbage",
        f"javac -d . {jobs.PROGRAMS}/Garbage.java",
    ),
    Job("ZeroMQ", f"{TASK} ./contexts 150", ZEROMQ),
    Job("make -j2", f"{TASK} make -sBj2 -C tree", BUILD),
    Job(
        "A shell loop of 2,000 commands", f"{TASK} sh -c 'for i in $(seq 2000); do /bin/true; done'"
    ),
    Job("Python's pool", f"{TASK} python3 workers.py pool", PYTHON),
    Job("PyTorch's data loader", f"{TASK} python3 workers.py loader", PYTHON),
    Job("torchrun", f"{TASK} {TORCHRUN} workers.py training", PYTHON, least_favored=80),
    Job("Go", f"{TASK} ./pipeline", GO),
]

EACH = "--mpi=none -N2"
ON_TWO_NODES = [
    *_parallel("-N2"),
    Job("A thread that writes through FUSE", f"{EACH} beside write 400 /tmp/fuse", limit=1.25),
    Job("Polling a daemon without a pause", f"{EACH} poller poll unix 4000 0", limit=1.25),
    Job("Polling a daemon every 50 ms", f"{EACH} poller poll udp 40 50", limit=1.25),
    Job("A helper that wakes every 10 ms", f"{EACH} beside wake 200"),
    Job("A new thread every 10 ms", f"{EACH} beside threads 200"),
    Job(
        "A musl program, with the hook",
        f"{EACH} ./musl wake 100",
        f"musl-gcc -D_GNU_SOURCE -O2 -o musl {paths.CHECKOUT}/tests/programs/beside.c",
        option=",io=auto",
    ),
]


class Run(NamedTuple):
    seconds: float
    longest_stall_ms: float | None
    favored: float | None  # in percent


def _run(lab: Lab, options: str, job: Job) -> Run:
    lab.run("rm -f written.*")
    jobs.wait_for_any_phase()
    start_s = time.monotonic()
    output = lab.run(f"srun {options} {job.command}", check=True, timeout=120).stdout
    took_s = time.monotonic() - start_s
    stalls = [1e3 * float(each) for each in re.findall(r"(?m)^[\d.e-]+ ([\d.e-]+)$", output)]
    favored = records.treatment(records.take(lab)).favored if records.OPTION in options else None
    return Run(took_s, max(stalls, default=None), favored)


def _judge(job: Job, plain: list[Run], ours: list[Run], limit: float) -> Iterator[Row]:
    times = [[run.seconds for run in runs] for runs in (ours, plain)]
    stalls = [
        [run.longest_stall_ms for run in runs if run.longest_stall_ms is not None]
        for runs in (ours, plain)
    ]
    name = f"{job.name} ({mean(times[1]).value:.1f} s, {len(plain)} rounds)"
    yield Row(name, ratio(*times), "×", at_most=limit)
    if stalls[0]:
        name = f"  longest stall, beyond plain's {mean(stalls[1]).value:.0f} ms"
        yield Row(name, difference(*stalls), "ms", at_most=25)
    if favored := [run.favored for run in ours if run.favored is not None]:
        yield Row("  favored", mean(favored), "%", at_least=job.least_favored)


def _compare(lab: Lab, job: Job, in_pause: bool) -> Iterator[Row]:
    apps.shell(job.preparation or ":", lab.prefix, lab.shared)
    rounds = choice.rounds(ROUNDS)
    # A first run fills the caches, and starts the daemons.
    if in_pause:
        options = paused.CLASS90 + job.option
        lab.run(f"srun {options}{records.OPTION} {job.command}", check=True, timeout=120)
        paused.require(lab)
    else:
        options = jobs.CLASS90 + job.option + (records.OPTION if job.least_favored else "")
        _run(lab, options, job)
    plain, ours = take_turns((jobs.PLAIN, options), rounds, lambda each, _: _run(lab, each, job))
    return _judge(job, plain, ours, PAUSED_LIMIT if in_pause else job.limit)


def _suite(lab: Lab, suite: list[Job], in_pause: bool = False) -> Iterator[Row]:
    with ExitStack() as stack:
        for node in lab.nodes:
            lab.run(
                "mkdir -m777 /tmp/{files,fuse}; bindfs /tmp/{files,fuse}", node, "root", check=True
            )
            for kind in ("unix", "udp"):
                stack.enter_context(jobs.background(lab, f"poller serve {kind}", node))
        for job in suite:
            if choice.wanted(job.name):
                yield from _compare(lab, job, in_pause)


def one_node(lab: Lab) -> Iterator[Row]:
    """Ordinary jobs on one node of two CPUs: the time of srun, class90 / plain"""
    return _suite(lab, ON_ONE_NODE)


def two_nodes(lab: Lab) -> Iterator[Row]:
    """Ordinary jobs on two nodes of one CPU: the time of srun, class90 / plain"""
    return _suite(lab, ON_TWO_NODES)


def paused_on_one_node(lab: Lab) -> Iterator[Row]:
    """The jobs of one task and two CPUs: the time of srun, paused for want of a clock / plain"""
    lab.policy(paused.POLICY)
    suite = [
        job._replace(command=job.command.replace(TASK, f"{TASK} {paused.ON_FIRST_OF_TWO}"))
        for job in ON_ONE_NODE
        if job.command.startswith(TASK)
    ]
    return _suite(lab, suite, in_pause=True)


def paused_on_two_nodes(lab: Lab) -> Iterator[Row]:
    """The jobs of two nodes: the time of srun, paused for want of a clock / plain"""
    lab.policy(paused.POLICY)
    return _suite(lab, ON_TWO_NODES, in_pause=True)
