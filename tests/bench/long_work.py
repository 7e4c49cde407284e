"""What a window should do about work that takes many of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from analysis import engine, sources
from analysis.series import UNKNOWN
from analysis.turns import take_turns
from bench import engines, jobs
from bench.table import Row
from lab import Lab, replay
from lab.experiment import noise_everywhere

CHOICES = {
    "three fifths of a window": engine.HELD,
    "the floor": engine.FLOOR,
    "whole windows": engine.WHOLE,
    "one window, until it is done": engine.UNTIL_DONE,
}
SECONDS, ROUNDS = 26, 2


def simulated(_: Lab) -> Iterator[Row]:
    """Simulated: run time over noiseless, with a cron job on each node every 15 minutes"""
    for nodes, length_ms in ((2000, 200), (2000, 600), (2000, 750), (2000, 2000), (100, 600)):
        cron = sources.Source(900e9, length_ms * 1e6, True, False, of_node=True)
        job = engines.job(nodes, 64, [cron], 2000)
        yield Row(f"{length_ms} ms on {nodes:,} nodes: plain", engines.simulated(job), "×")
        for name, choice in CHOICES.items():
            got = engines.simulated(replace(job, job_class=engines.CLASS90, long_work=choice))
            yield Row(f"  {name}", got, "×")


def replayed(lab: Lab) -> Iterator[Row]:
    """Replayed, not measured: 104 ranks, each on a node with 600 ms of work every 13 s"""
    launches = {
        "plain": ["srun -N2"],
        "three fifths of a window": [f"srun -N2 {jobs.CLASS90}"],
        "whole windows, as jobs of one node have": [
            f"srun -N1 -w {node} {jobs.CLASS90}" for node in lab.nodes
        ],
    }

    def record(name: str, seed: int) -> None:
        for launch in launches[name]:
            with noise_everywhere(lab, 1000 * seed, SECONDS + 60, "13s:600ms"):
                replay.record_with(lab, launch, lab.shared / name[:5], SECONDS, "root")

    take_turns(list(launches), ROUNDS, record)
    for name in launches:
        traces = [series.without([UNKNOWN.name]) for series in engines.read(lab.shared / name[:5])]
        yield Row(name.capitalize(), engines.replayed(traces, 2 * ROUNDS * SECONDS), "×")
