"""Whether a trial tells the truth."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from typing import Any

from analysis.turns import take_turns
from bench import jobs
from bench.estimate import Estimate, difference, exact, mean, ratio
from bench.table import Row
from lab import Lab
from lab.cluster import SAMPLE_POLICY
from lab.experiment import noise_everywhere

POLICY = (
    SAMPLE_POLICY
    + "ClassName=nothing Favored=nice:0 Duty=100\nClassName=roomy Duty=70 Window=elastic\n"
)
MANNERS = ("steady", "slowing", "steady", "phases")


def _trials(lab: Lab) -> list[dict[str, Any]]:
    found = [step["trial"] for step in jobs.cosched(lab, "report r")["steps"]]
    shutil.rmtree(lab.shared / "r")
    return found


def null(lab: Lab) -> Iterator[Row]:
    """40 trials of 30 s, one on each node at a time, with a class that changes nothing"""
    lab.policy(POLICY)
    for number in range(20):
        srun = "srun -w {} --cosched=nothing,strict,trial,report=r mpi-pace 30 500 {}"
        both = [srun.format(node, MANNERS[(number + i) % 4]) for i, node in enumerate(lab.nodes)]
        lab.run(f"{both[0]} & {both[1]} && wait $!", timeout=120, check=True)
    told = [trial for trial in _trials(lab) if trial["value"]]
    claims = sum(not trial["low"] <= 1 <= trial["high"] for trial in told)
    narrow = sum(t["low"] >= 0.95 * t["value"] and t["high"] <= 1.05 * t["value"] for t in told)
    yield Row("Trials that claim a gain or a loss", exact(claims), "", at_most=4)
    yield Row("Trials with an interval within ±5%", exact(narrow), "", at_least=36)


def known_noise(lab: Lab) -> Iterator[Row]:
    """Trials of 20 s on two nodes, against whole runs, under 32 Hz × 5 ms of noise"""
    lab.policy(POLICY)

    def run(option: str, seed: int, seconds: int = 8) -> float:
        with noise_everywhere(lab, 100 * seed, 100, "32Hz:5ms:poisson"):
            return float(
                lab.run(f"srun -N2 {option} mpi-pace {seconds} 500", check=True).stdout.split()[0]
            )

    plain, ours = take_turns(("", "--cosched=roomy,strict"), 6, run)
    whole = ratio(ours, plain)
    for seed in range(10):
        run("--cosched=roomy,strict,trial,report=r", 10 + seed, 20)
    told = [Estimate(t["value"], t["low"], t["high"]) for t in _trials(lab) if t["value"]]
    yield Row("Speed-up, by separate whole runs", whole, "×", at_least=1.1)
    yield Row("Speed-up, by the trials", mean([trial.value for trial in told]), "×")
    held = sum(trial.low <= whole.value <= trial.high for trial in told)
    yield Row(
        "Trials of 10 whose interval holds the whole runs' ratio", exact(held), "", at_least=8
    )
    yield Row("Trials of 10 that find a gain", exact(sum(t.low > 1 for t in told)), "", at_least=8)


def counting(lab: Lab) -> Iterator[Row]:
    """What counting adds to a collective"""
    lab.policy(POLICY)
    jobs.build(lab, "counting", "mpicc")

    def run(words: str, _: int) -> float:
        return float(
            lab.run(f"srun -N1 --cosched=nothing,strict{words} ./counting", check=True).stdout
        )

    bare, counted = take_turns(("", ",trial"), 8, run)
    added = difference(counted, bare)
    yield Row("Added to each", added, "ns")
    yield Row("As a share of a grain of 50 µs", Estimate(*(ns / 500 for ns in added)), "%", 0.5)
