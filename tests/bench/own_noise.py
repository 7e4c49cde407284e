"""Python's collections, and a helper thread."""

from __future__ import annotations

import itertools
import json
import shutil
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import apps
from analysis.turns import take_turns
from bench import jobs
from bench.estimate import exact, mean, ratio
from bench.table import Row
from lab import Lab, paths
from lab.cluster import SAMPLE_POLICY

SECONDS, ROUNDS = 18, 3
GARBAGE_A_SECOND = 400_000  # objects, on rank 0
MOST_MEMORY = 1.3
SHIFTS = range(0, 16, 4)  # seconds

Run = list[dict[str, Any]]  # by rank


def _train(lab: Lab, kind: str, words: str, steps: int, objects: int, interval: int = 0) -> Run:
    jobs.wait_for_any_phase()
    srun = f"srun -N2 -o rank.%t -e errors {jobs.CLASS90}{words} /usr/bin/python3 training.py"
    lab.run(f"rm -f rank.?; {srun} {kind} {steps} {objects} {interval}", timeout=300)
    return [json.loads((lab.shared / f"rank.{rank}").read_text()) for rank in (0, 1)]


def _in_turns(lab: Lab, first: str, second: str) -> list[float]:
    """The time of two loops that take turns on the same CPUs, and so meet the same machine."""
    script = "rm -f pipe-?.?; mkfifo pipe-{a,b}.{0,1}\n"
    for words, mine, theirs in ((first, "a", "b"), (second, "b", "a")):
        srun = f"srun --overlap -N2 -o {mine}.%t -e errors --cosched=calm,strict{words}"
        script += f"{srun} /usr/bin/python3 training.py mpi 800 0 0 pipe-{mine} pipe-{theirs} &\n"
    (lab.shared / "both").write_text(script + "wait")
    lab.run("salloc -N2 bash both", timeout=300, check=True)
    # In the outer turns, the other loop is starting or ending.
    return [sum(json.loads((lab.shared / f"{n}.0").read_text())["turns"][1:-1]) for n in "ab"]


def _seconds(run: Run) -> float:
    return float(run[0]["end"] - run[0]["start"])


def _peak(run: Run) -> float:
    return float(max(rank["peak"] for rank in run) / 1024)


def _covered(pauses: Sequence[list[float]]) -> float:
    total = reached = 0.0
    for start, end in sorted(pauses):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total


def _any_collects(run: Run) -> float:
    return _covered([pause for rank in run for pause in rank["fulls"]])


def _waited(run: Run) -> float:
    """A rank's mean time in which another collects and it does not."""
    own = statistics.mean(_covered(rank["fulls"]) for rank in run)
    return _any_collects(run) - own


def _stopped(run: Run) -> float:
    """The share of the run in which any rank collects."""
    return 100 * _any_collects(run) / _seconds(run)


def _replayed(runs: Sequence[Run]) -> float:
    """The share of time in which any rank collects, where each replays the end of a recording.

    A recording is rotated by whole intervals, and so keeps its place on the grid.
    """
    pauses = []
    for rank, shift in itertools.product(itertools.chain(*runs), SHIFTS):
        for start, end in rank["fulls"]:
            if start > rank["end"] - SHIFTS.stop:
                moved = (start + shift) % SHIFTS.stop
                pauses.append([moved, min(moved + end - start, SHIFTS.stop)])
    return 100 * _covered(pauses) / SHIFTS.stop


def _collections(lab: Lab, kind: str) -> Iterator[Row]:
    shutil.copy(paths.CHECKOUT / "tests/apps/garbage.py", lab.shared)
    shutil.copy(jobs.PROGRAMS / "training.py", lab.shared)
    step_s = _seconds(_train(lab, kind, "", 200, 0)) / 200
    steps, objects = int(SECONDS / step_s), int(GARBAGE_A_SECOND * step_s)

    # Memory grows evenly with the interval, so two short runs find the longest that is allowed.
    usual = _peak(_train(lab, kind, "", steps // 6, objects))
    short, long = steps // 12, steps // 6
    low, high = (_peak(_train(lab, kind, "", n, objects, n)) for n in (short, long))
    best = int(short + (long - short) * (MOST_MEMORY * usual - low) / (high - low))

    settings = {"default": ("", 0), "by hand": ("", best), "ours": (",gc", 0)}
    default, by_hand, ours = runs = take_turns(
        list(settings.values()), ROUNDS, lambda s, _: _train(lab, kind, s[0], steps, objects, s[1])
    )
    yield Row("The best interval by hand", exact(best * step_s), "s")
    for name, its in zip(settings, runs):
        yield Row(f"Whole run, {name}", mean([*map(_seconds, its)]), "s")
        yield Row(f"Waiting for the other's collections, {name}", mean([*map(_waited, its)]), "s")
        yield Row(f"Any rank collects, {name}", mean([*map(_stopped, its)]), "%")
        yield Row(f"Peak memory, {name}", mean([*map(_peak, its)]), "MiB")
    for measure, of, peers, limit in (
        ("Waiting, ours / default", _waited, default, 0.5),
        ("Whole run, ours / by hand", _seconds, by_hand, 1.05),
        ("Whole run, ours / default", _seconds, default, 1),
        ("Peak memory, ours / default", _peak, default, MOST_MEMORY),
    ):
        yield Row(measure, ratio([*map(of, ours)], [*map(of, peers)]), "×", limit)
    for name, its in (("default", default), ("ours", ours)):
        ranks = 2 * ROUNDS * len(SHIFTS)
        yield Row(f"Replayed: any of {ranks} ranks collects, {name}", exact(_replayed(its)), "%")


def mpi_loop(lab: Lab) -> Iterator[Row]:
    """An mpi4py loop on two nodes under class90, with two million live objects on each"""
    return _collections(lab, "mpi")


def ddp(lab: Lab) -> Iterator[Row]:
    """PyTorch's DistributedDataParallel with gloo, likewise"""
    return _collections(lab, "ddp")


def no_garbage(lab: Lab) -> Iterator[Row]:
    """The mpi4py loop with no cyclic garbage"""
    shutil.copy(paths.CHECKOUT / "tests/apps/garbage.py", lab.shared)
    shutil.copy(jobs.PROGRAMS / "training.py", lab.shared)
    default, ours = take_turns(("", ",gc"), 8, lambda w, _: _seconds(_train(lab, "mpi", w, 400, 0)))
    yield Row("Whole run, ours / default", ratio(ours, default), "×", at_most=1.01)

    # Two steps on one CPU would count as crowding under a class that flips.
    lab.policy(SAMPLE_POLICY + "ClassName=calm Favored=nice:0 Duty=100\n")
    default, ours = [], []
    for order in [("", ",gc"), (",gc", "")] * 8:
        seconds = dict(zip(order, _in_turns(lab, *order)))
        default.append(seconds[""])
        ours.append(seconds[",gc"])
    yield Row("In turns of ten steps, ours / default", ratio(ours, default), "×", at_most=1.01)


def deferred(lab: Lab) -> Iterator[Row]:
    """A helper thread that works 2 ms at 10 Hz beside each spinning rank"""
    lab.policy(SAMPLE_POLICY + "ClassName=deferring Window=elastic Defer=sampler\n")
    apps.shell(f"{apps.CC} -D_GNU_SOURCE -pthread $apps/sampler.c -o rank", lab.prefix, lab.shared)

    def run(name: str, _: int) -> list[list[int]]:
        return jobs.numbers(jobs.srun(lab, f"-N2 --mpi=none --cosched={name},strict ./rank 4"))

    runs = take_turns(("class90", "deferring"), 5, run)
    usual, ours = ([statistics.mean(each[0]) / 1e4 for each in its] for its in runs)
    yield Row("Lost in the favored span", mean(usual), "%")
    yield Row("Lost there, deferred", mean(ours), "%")
    yield Row("Deferred / not", ratio(ours, usual), "×", at_most=0.1)
    worked = ([sum(each[1]) for each in its] for its in reversed(runs))
    yield Row("The helper's work, deferred / not", ratio(*worked), "×")
