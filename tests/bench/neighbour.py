"""What a co-scheduled job costs a plain one on the same node."""

from __future__ import annotations

from collections.abc import Iterator

from analysis.turns import take_turns
from bench import jobs
from bench.estimate import ratio
from bench.table import Row
from lab import Lab, experiment, wait_until
from lab.stalls import Bursts, Schedule, Trace, cost


def _steps_per_second(lab: Lab, options: str, cpu: int, seed: int) -> float:
    """Of bob's plain job on CPU, while alice's spins on the node's first."""
    started, trace = lab.shared / "started", lab.shared / "trace"
    started.unlink(missing_ok=True)
    spinner = f"taskset -c {lab.cpus('n1')[0]} sh -c '>{started}; exec ./promotions 30'"
    victim = f"taskset -c {cpu} cosched-allreduce --seconds=3 --iterations=100000 --trace={trace}"

    with jobs.background(lab, f"srun -n1 {options} {spinner}", "head", "alice"):
        wait_until(started.exists, "the spinning job to start")
        with experiment.noise(lab, "n1", seed, seconds=30):
            jobs.srun(lab, f"-n1 {victim}", "bob")
    return cost(Trace.parse(trace.read_text()), Bursts.parse(""), Schedule()).steps_per_second


def cost_beside(lab: Lab) -> Iterator[Row]:
    """Steps of a plain job beside a spinning one, with noise that may use either CPU"""
    jobs.build(lab, "promotions")
    shared_cpu, own_cpu = lab.cpus("n1")
    settings = [(o, cpu) for cpu in (own_cpu, shared_cpu) for o in (jobs.CLASS90, jobs.PLAIN)]
    rates = take_turns(settings, 4, lambda setting, seed: _steps_per_second(lab, *setting, seed))
    yield Row("On a CPU of its own, beside class90 / beside plain", ratio(*rates[:2]), "×")
    yield Row("On the same CPU, beside class90 / beside plain", ratio(*rates[2:]), "×")
