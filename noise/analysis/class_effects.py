"""What classes did to a site's steps and to their neighbours: the trials, and the signs of harm."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from typing import Any

from analysis import judgment, records, spending
from analysis.archive import Run
from analysis.cost import NEGLIGIBLE
from analysis.record_summary import REALTIME, Sums

MOST_NAMED = 3

# Of a favored step, but for NEIGHBOUR, which is any step that lost time to a favored one.
LOSS, HINDERED, OUT_OF_STEP, STARVED, NEIGHBOUR = HARMS = (
    "loss",
    "hindered",
    "out of step",
    "starved",
    "neighbour",
)
FELL_OUT, YIELDED = "fell out", "yielded"


class Sign:
    """The steps that showed it."""

    def __init__(self) -> None:
        self.by_class: Counter[str] = Counter()
        self.by_program: Counter[str] = Counter()
        self._worst: list[tuple[float, str]] = []

    def add(self, first: records.Record, weight: float) -> None:
        self.by_class[first.class_name] += 1
        self.by_program[first.program or "unknown"] += 1
        self._worst = heapq.nlargest(
            MOST_NAMED, [*self._worst, (weight, f"{first.job}.{first.step}")]
        )

    def count(self) -> int:
        return sum(self.by_class.values())

    def worst(self) -> list[str]:
        return [step for _, step in self._worst]


def _lost_to_favored_jobs(sums: Sums) -> float:
    """A share of the ranks' time. Another job is real-time only under a class, as a rule."""
    realtime = sum(ns for key, ns in zip(sums.causes, sums.columns[REALTIME]) if key[0] == "job")
    return realtime / (sums.ranks_time or 1)


class Effects:
    def __init__(self) -> None:
        self.favored: Counter[str] = Counter()  # steps, by class
        self.held_up_by: Counter[str] = Counter()  # hindered steps, by the task
        self.signs: dict[str, Sign] = defaultdict(Sign)
        self.pauses: Counter[str] = Counter()  # the steps that fell out, by the longest pause
        self.trials: list[dict[str, Any]] = []  # as trials.summarize() takes them
        self.refused = 0
        self.running = self.given_up = 0  # the favored steps' time, and the system's part of it
        self.unchecked = 0  # favored steps whose records cannot show a hindrance

    def count(self, sign: str) -> int:
        return self.signs[sign].count()

    def add(self, run: Run) -> None:
        nodes, first = run.nodes, run.nodes[0]
        lost = max((_lost_to_favored_jobs(sums) for sums in run.sums if sums), default=0)
        if lost >= NEGLIGIBLE:
            self.signs[NEIGHBOUR].add(first, lost)
        if records.watched(nodes):
            return
        if not any(record.period for record in nodes):
            self.refused += 1
            return
        self.favored[first.class_name] += 1
        judged = judgment.of_step(nodes)
        self.unchecked += bool(judged.missing) or not all(record.rescues for record in nodes)
        pauses: Counter[str] = Counter()
        for record in nodes:
            parts = spending.of_node(record)
            self.given_up += parts["windows"] + parts["rescues"] + parts["held_up"]
            self.running += spending.running(record)
            if record.pauses:
                pauses.update(record.pauses)
        trial = judged.trial
        weights = {
            LOSS: 1 - trial["value"]
            if trial and not trial["no_result"] and trial["high"] < 1
            else 0,
            HINDERED: judged.hindered[0]["share"] if judged.hindered else 0,
            OUT_OF_STEP: len(nodes) if judged.schedules else 0,
            STARVED: pauses["starvation"],
            YIELDED: pauses["another job"],
            FELL_OUT: judged.fell_out[0]["share"] if judged.fell_out else 0,
        }
        for name, weight in weights.items():
            if weight:
                self.signs[name].add(first, weight)
        if judged.hindered and (task := judged.hindered[0]["held_up_by"]):
            self.held_up_by[task] += 1
        if judged.fell_out:
            faults = [cause for cause, _ in pauses.most_common() if cause not in judgment.NO_FAULTS]
            self.pauses[faults[0] if faults else "not recorded"] += 1
        if trial:
            self.trials.append(judgment.as_tried(nodes, trial))
