"""Unchanged jobs of many kinds, plain against class90, with no noise to absorb."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

import apps
from bench import jobs
from bench.applications import MELT
from bench.estimate import Estimate, difference, mean, ratio
from bench.table import NOT_SHOWN, Row
from lab import Lab, paths

LEAST_ROUNDS = 4
MOST_SECONDS = float(os.environ.get("BENCH_SECONDS", "600"))  # for each job
ONLY = os.environ.get("BENCH_JOBS", "")  # a pattern for their names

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


class Job(NamedTuple):
    """One that prints two numbers has measured its longest stall, which is the second."""

    name: str
    command: str  # after srun and its options
    preparation: str = ""
    limit: float = 1.05
    option: str = ""  # after the class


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


def _run(lab: Lab, option: str, job: Job) -> tuple[float, float | None]:
    """The seconds of the whole srun, and the milliseconds of the longest stall."""
    lab.run("rm -f written.*")
    jobs.wait_for_any_phase()
    start_s = time.monotonic()
    done = lab.run(f"srun {option} {job.command}", check=True, timeout=120)
    stalls = re.findall(r"(?m)^[\d.e-]+ ([\d.e-]+)$", done.stdout)
    return time.monotonic() - start_s, max((1e3 * float(stall) for stall in stalls), default=None)


def _judge(
    job: Job, plain: list[tuple[float, float | None]], ours: list[tuple[float, float | None]]
) -> list[Row]:
    times = [[seconds for seconds, _ in runs] for runs in (ours, plain)]
    stalls = [[stall for _, stall in runs if stall is not None] for runs in (ours, plain)]
    name = f"{job.name} ({mean(times[1]).value:.1f} s, {len(plain)} rounds)"
    rows = [Row(name, ratio(*times), "×", at_most=job.limit)]
    if stalls[0]:
        added: Estimate = difference(*stalls)
        rows.append(
            Row(
                f"  longest stall, beyond plain's {mean(stalls[1]).value:.0f} ms",
                added,
                "ms",
                at_most=25,
            )
        )
    return rows


def _compare(lab: Lab, job: Job) -> list[Row]:
    apps.shell(job.preparation or ":", lab.prefix, lab.shared)
    options = [jobs.PLAIN, jobs.CLASS90 + job.option]
    runs: dict[str, list[tuple[float, float | None]]] = {option: [] for option in options}
    end_s = time.monotonic() + MOST_SECONDS
    _run(lab, options[1], job)  # to fill the caches, and to start the daemons
    while True:
        for option in options:
            runs[option].append(_run(lab, option, job))
        options.reverse()
        if len(runs[jobs.PLAIN]) >= LEAST_ROUNDS:
            rows = _judge(job, *runs.values())
            if time.monotonic() > end_s or all(row.met() != NOT_SHOWN for row in rows):
                return rows


def _suite(lab: Lab, suite: list[Job]) -> Iterator[Row]:
    with ExitStack() as stack:
        for node in lab.nodes:
            lab.run(
                "mkdir -m777 /tmp/{files,fuse}; bindfs /tmp/{files,fuse}", node, "root", check=True
            )
            for kind in ("unix", "udp"):
                stack.enter_context(jobs.background(lab, f"poller serve {kind}", node))
        for job in suite:
            if re.search(ONLY, job.name):
                yield from _compare(lab, job)


def one_node(lab: Lab) -> Iterator[Row]:
    """Ordinary jobs on one node of two CPUs: the time of srun, class90 / plain"""
    return _suite(lab, ON_ONE_NODE)


def two_nodes(lab: Lab) -> Iterator[Row]:
    """Ordinary jobs on two nodes of one CPU: the time of srun, class90 / plain"""
    return _suite(lab, ON_TWO_NODES)
