"""What a co-scheduled job costs a plain one on the same node, and the node's health check."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

from analysis.turns import take_turns
from bench import choice, jobs
from bench.estimate import difference, mean, ratio
from bench.table import Row
from lab import Lab, experiment, wait_until
from lab.stalls import Bursts, Schedule, Trace, cost

ROUNDS = 4
SETTINGS = (jobs.CLASS90, jobs.PLAIN)
SPINNER_S = 120


def _wait_until_idle(lab: Lab) -> None:
    wait_until(lambda: set(lab.node_states().values()) == {"idle"}, "the spinning job to end")


@contextmanager
def _spinning(lab: Lab, options: str) -> Iterator[None]:
    """Alice's job spins on the first CPU of n1."""
    started = lab.shared / "started"
    started.unlink(missing_ok=True)
    spinner = f"taskset -c {lab.cpus('n1')[0]} sh -c '>{started}; exec ./promotions {SPINNER_S}'"
    with jobs.background(lab, f"srun -n1 -w n1 {options} {spinner}", "head", "alice"):
        wait_until(started.exists, "the spinning job to start")
        if options != jobs.PLAIN:
            jobs.wait_for_flips(lab)
        jobs.wait_for_any_phase()
        yield
    _wait_until_idle(lab)


def _steps_per_second(lab: Lab, options: str, cpu: int, seed: int) -> float:
    """Of bob's plain job on CPU."""
    trace = lab.shared / "trace"
    victim = f"taskset -c {cpu} cosched-allreduce --seconds=3 --iterations=100000 --trace={trace}"
    with _spinning(lab, options), experiment.noise(lab, "n1", seed, seconds=30):
        jobs.srun(lab, f"-n1 {victim}", "bob")
    return cost(Trace.parse(trace.read_text()), Bursts.parse(""), Schedule()).steps_per_second


def cost_beside(lab: Lab) -> Iterator[Row]:
    """Steps of a plain job beside a spinning one, with noise that may use either CPU"""
    jobs.build(lab, "promotions")
    same_cpu, own_cpu = lab.cpus("n1")
    settings = [(o, cpu) for cpu in (own_cpu, same_cpu) for o in SETTINGS]
    rates = take_turns(
        settings,
        choice.rounds(ROUNDS),
        lambda setting, seed: _steps_per_second(lab, *setting, seed),
    )
    yield Row("On a CPU of its own, beside class90 / beside plain", ratio(*rates[:2]), "×")
    yield Row("On the same CPU, beside class90 / beside plain", ratio(*rates[2:]), "×")


def shared_cpu(lab: Lab) -> Iterator[Row]:
    """The CPU time of another user's plain job, on the CPU of a spinning one"""

    def run(options: str, _: int) -> list[float]:
        with _spinning(lab, options):
            output = jobs.srun(lab, f"-n1 --mpi=none ./share {lab.cpus('n1')[0]} 4", "bob")
        return [used_ns / 1e9 for used_ns in jobs.numbers(output)[0]]

    jobs.build(lab, "promotions")
    jobs.build(lab, "share")
    both = take_turns(SETTINGS, choice.rounds(ROUNDS), run)
    first, second, later = (
        [[fmean(shares[seconds]) for shares in runs] for runs in both]
        for seconds in (slice(0, 1), slice(1, 2), slice(1, None))
    )
    yield Row("Its share from its second second on, beside plain", mean(later[1]), "")
    yield Row("In its first second, beside class90 / beside plain", ratio(*first), "×")
    yield Row("In its second second", ratio(*second), "×", at_least=0.9)
    yield Row("From its second second on", ratio(*later), "×", at_least=0.9)


def suspended(lab: Lab) -> Iterator[Row]:
    """Another user's plain MPI job, launched on the CPUs of one that Slurm has just suspended"""

    def run(options: str, _: int) -> float:
        with jobs.background(lab, f"srun -N2 {options} mpi-pace {SPINNER_S} 100", "head", "alice"):
            time.sleep(2)
            jobs.wait_for_any_phase()
            job = lab.run("squeue --noheader --format=%A --states=R", check=True).stdout.strip()
            lab.run(f"scontrol suspend {job}", user="root", check=True)
            try:
                output = jobs.srun(lab, "-N2 mpi-pace 3 100", "bob")
            finally:
                lab.run(f"scontrol resume {job}", user="root", check=True)
        _wait_until_idle(lab)
        return float(output.split()[0])

    ours, plain = take_turns(SETTINGS, choice.rounds(ROUNDS), run)
    yield Row("Its iterations a second, beside plain", mean(plain), "")
    yield Row("Its speed, beside class90 / beside plain", ratio(ours, plain), "×", at_least=0.9)


def health_check(lab: Lab) -> Iterator[Row]:
    """A stream of short processes, on a node of one CPU with a spinning job"""

    def check_s(count: int) -> float:
        start_s = time.monotonic()
        stream = f"for _ in $(seq {count}); do /bin/true; done"
        lab.run(stream, "n1", "root", timeout=SPINNER_S - 10, check=True)
        return time.monotonic() - start_s

    def rows(work_s: int, count: int) -> Iterator[Row]:
        def run(options: str, _: int) -> float:
            with _spinning(lab, options):
                return check_s(count)

        ours, plain = take_turns(SETTINGS, choice.rounds(ROUNDS), run)
        yield Row(f"With {work_s} s of work ({count} processes), beside plain", mean(plain), "s")
        yield Row("  later beside class90", difference(ours, plain), "s", at_most=10)

    jobs.build(lab, "promotions")
    a_second = 1000 / min(check_s(1000) for _ in range(3))
    for work_s in (1, 3):
        if choice.wanted(f"{work_s} s of work"):
            yield from rows(work_s, round(work_s * a_second))
