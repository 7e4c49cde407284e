"""Whether a trial tells the truth."""

from __future__ import annotations

import json
import math
import shutil
import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from analysis.turns import take_turns
from bench import choice, jobs, usage
from bench.estimate import Estimate, difference, exact, less, mean, ratio
from bench.table import Row
from lab import Lab
from lab.cluster import SAMPLE_POLICY
from lab.experiment import noise_everywhere

POLICY = (
    SAMPLE_POLICY
    + "ClassName=nothing Favored=nice:0 Duty=100\nClassName=roomy Duty=70 Window=elastic\n"
)
ROOMY = "--cosched=roomy,strict"
NOISE = "32Hz:5ms:poisson"
REPETITIONS = 30
SLOWEST = 1.22  # a step under that noise, over its work
MANNERS = ("steady", "slowing", "steady", "phases")


def _trials(lab: Lab) -> list[dict[str, Any]]:
    """The report's status says whether every step was co-scheduled, which is not the question."""
    found = [
        step["trial"] for step in json.loads(lab.run("cosched report --json r").stdout)["steps"]
    ]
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
    yield Row("Trials that claim a gain or a loss", exact(claims), "", at_most=3)
    yield Row("Trials with an interval within ±5%", exact(narrow), "", at_least=36)


class Case(NamedTuple):
    name: str
    grain_us: int
    burst: int = 1
    switches: int = 0  # in each step
    noise: str | None = NOISE


CASES = (
    Case("100 µs, even", 100),
    Case("10 ms, many switches", 8000, switches=1000),
    Case("300 ms, even", 300_000),
    Case("1 ms, many switches, quiet", 800, switches=100, noise=None),
    Case("50 ms, bursts", 50_000, 400),
    Case("500 ms, bursts, many switches", 400_000, 400, 50_000),
    Case("950 ms, bursts, quiet", 950_000, 400, noise=None),
    Case("3 s, bursts", 3_000_000, 400),
)


def _run(lab: Lab, case: Case, option: str, seconds: float, seed: int) -> float:
    """Returns the steps in a second."""
    usage.end_daemons(lab)  # a plain job has no observer
    program = f"mpi-pace {seconds} {case.grain_us} steady {case.burst} {case.switches}"
    with ExitStack() as stack:
        if case.noise:
            stack.enter_context(noise_everywhere(lab, 100 * seed, seconds + 30, case.noise))
        job = lab.run(f"srun -N2 {option} {program}", timeout=seconds + 60, check=True)
    return float(job.stdout.split()[0])


def _try(lab: Lab, case: Case, rounds: int) -> tuple[Estimate, list[Estimate]]:
    """The truth, and the results of the trials. Each round has a whole run of each kind too."""
    step_s = case.grain_us / 1e6 * SLOWEST

    def run(option: str, number: int) -> float:
        if "trial" in option:
            return _run(lab, case, option, max(30, REPETITIONS * step_s), 50 + number)
        return _run(lab, case, option, max(7, 4 * step_s), number)

    plain, ours, _ = take_turns(("", ROOMY, f"{ROOMY},trial,report=r"), rounds, run)
    told = [Estimate(t["value"], t["low"], t["high"]) for t in _trials(lab) if t["value"]]
    return ratio(ours, plain), told


def truth(lab: Lab) -> Iterator[Row]:
    """Trials of 30 repetitions and 30 s or more on two nodes, against interleaved whole runs"""
    lab.policy(POLICY)
    rounds, count = choice.rounds(5), 0
    results: list[tuple[Estimate, Estimate]] = []
    errors: list[Estimate] = []
    for case in filter(lambda case: choice.wanted(case.name), CASES):
        whole, told = _try(lab, case, rounds)
        count += rounds
        results += [(whole, trial) for trial in told]
        yield Row(f"{case.name}: whole runs", whole, "×")
        if len(told) > 1:
            trials = mean([trial.value for trial in told])
            errors.append(less(trials, whole))
            width = statistics.median(trial.high - trial.low for trial in told) / 2
            yield Row(f"  The mean of {len(told)} trials", trials, "×", note=f"each ±{width:.3f}")
    wrong = sum(not trial.low <= whole.value <= trial.high for whole, trial in results)
    yield Row(
        f"Of {count} trials, those that hold the truth or claim nothing",
        exact(count - wrong),
        "",
        at_least=0.9 * count,
    )
    yield Row("Those with a result", exact(len(results)), "", at_least=0.75 * count)
    if errors:
        error = statistics.fmean(each.value for each in errors)
        margin = math.hypot(*(each.high - each.value for each in errors)) / len(errors)
        yield Row(
            "Their mean error", Estimate(error, error - margin, error + margin), "", 0.01, -0.01
        )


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
