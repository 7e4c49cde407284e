"""What noise cost each of a site's steps, kept in flat columns, and the sums in node-hours."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from analysis import cost, node_hours, records, summed_cost
from analysis.archive import Run
from analysis.overlay import OTHERS, Array
from analysis.record_summary import BRIEF, STALLED, Key, Sums
from analysis.summed_cost import Cost

HOUR_NS = 3600e9
MOST_CAUSES, MOST_PROGRAMS = 1000, 100_000  # users choose some of these names
OTHER_PROGRAMS, OWN_THREADS = "other programs", ("helper", "the jobs' own threads")
STEPS_AT_ONCE = 20_000


class Steps(NamedTuple):
    """Columns, with an entry for each step of which something can be told."""

    day: Array
    program: Array
    node_count: Array
    watched: Array
    ranks: Array  # of a node
    in_part: Array  # some node left no record, or was not seen
    profiled: Array
    cause_count: Array
    low: Array  # shares of its time, as in Cost
    value: Array
    high: Array
    stalled: Array


class Causes(NamedTuple):
    """Columns, with an entry for each cause of each of some steps."""

    step: Array
    cause: Array
    low: Array
    value: Array
    high: Array
    stalled: Array
    remedy: Array


class Node:
    def __init__(self, number: int) -> None:
        self.number, self.seen = number, 0
        self.stalled: dict[int, float] = defaultdict(float)  # by cause, as cost.py weighs a node


class _CauseNumbers(dict[Key, int]):
    def __init__(self) -> None:
        super().__init__({OTHERS: 0, OWN_THREADS: 1})

    def __missing__(self, key: Key) -> int:
        if key[0] == OWN_THREADS[0]:
            return self[OWN_THREADS]
        return self.setdefault(key, len(self)) if len(self) < MOST_CAUSES else self[OTHERS]


class Ledger:
    """Add all runs, then close it, and then narrow any of its steps."""

    def __init__(self) -> None:
        self.causes = _CauseNumbers()
        self.programs = {OTHER_PROGRAMS: 0}
        self.nodes: dict[str, Node] = {}
        self.step_count = self.record_count = 0
        self.days: set[int] = set()
        self.recorded_hours = 0.0
        self.hours: Array = np.zeros(0)  # by step
        self.paths: list[str] = []  # by step, with nulls between them
        self.narrowed: dict[int, Cost] = {}
        self._steps, self._spans = array("d"), array("d")
        self._cause_numbers, self._cause_shares = array("H"), array("f")

    def add(self, run: Run) -> None:
        self.step_count += 1
        self.record_count += len(run.nodes)
        self.days.add(run.day)
        lengths = [record.length() for record in run.nodes]
        running = [each - record.suspended() for each, record in zip(lengths, run.nodes)]
        length = max(*running, 1)
        least, seen, longest = cost.least_seen(length), [], 0
        for record, sums, its_length, its_running in zip(run.nodes, run.sums, lengths, running):
            if not (node := self.nodes.get(record.node)):
                node = self.nodes[record.node] = Node(len(self.nodes))
            observed = 0
            if sums and sums.ranks_time and sums.seen >= least:
                seen.append(sums)
                observed, longest = min(sums.seen, its_running), max(longest, its_length)
                self._blame(node, sums)
            start, whole = record.start / HOUR_NS, its_length or 1
            span = node.number, start, start + its_length / HOUR_NS
            self._spans.extend((len(self.paths), *span, its_running / whole, observed / whole))
        if seen:
            self._add_step(run, seen, length, longest)

    def _blame(self, node: Node, sums: Sums) -> None:
        node.seen += sums.seen
        ranks, numbers, stalled = max(sums.ranks_time / sums.seen, 1), self.causes, node.stalled
        for key, timed, brief in zip(sums.causes, sums.columns[STALLED], sums.columns[BRIEF]):
            stalled[numbers[key]] += timed + brief / ranks

    def _add_step(self, run: Run, seen: Sequence[Sums], length: int, longest: int) -> None:
        first, watched = run.nodes[0], records.watched(run.nodes)
        times = [sums.seen for sums in seen]
        in_part = len(seen) < max(first.node_count, len(run.nodes))
        in_part = in_part or min(times) < cost.wholly_seen(max(times), length)
        program = first.program or "unknown"
        if len(self.programs) < MOST_PROGRAMS:
            self.programs.setdefault(program, len(self.programs))
        its = summed_cost.of_sums(seen, longest, watched)
        facts = run.day, self.programs.get(program, 0), first.node_count, watched
        ranks = max(sum(sums.ranks_time for sums in seen) / sum(times), 1)
        profiled = all(sums.profiled for sums in seen)
        self._steps.extend((*facts, ranks, in_part, profiled, len(its.causes), *its[:4]))
        self._cause_numbers.extend(map(self.causes.__getitem__, its.causes))
        self._cause_shares.fromlist(its.by_cause)
        self.paths.append("\0".join(run.paths))

    def close(self) -> None:
        step, node, start, end, running, observed = np.array(self._spans).reshape(-1, 6).T
        self._spans = array("d")
        self.recorded_hours = float(node_hours.share(node, start, end, running).sum())
        hours, count = node_hours.share(node, start, end, observed), len(self.paths)
        self.hours = np.bincount(step.astype(int), hours, count)[:count]

    def steps(self) -> Steps:
        table = np.array(self._steps).reshape(-1, len(Steps._fields))
        for index, its in self.narrowed.items():
            table[index, -4:-1] = its.low, its.value, its.high
        steps = Steps._make(table.T)
        # The node that was not seen may be the one that held the job up.
        steps.low[steps.in_part > 0], steps.value[steps.in_part > 0] = 0, math.nan
        return steps

    def by_cause(self, steps: Steps) -> Iterator[Causes]:
        """In parts, since all at once would double the memory."""

        def part(step: Any, numbers: Any, shares: Any) -> Causes:
            its = Causes(step, np.array(numbers, int), *np.array(shares, float).reshape(-1, 5).T)
            in_part = steps.in_part[its.step] > 0
            its.low[in_part], its.value[in_part] = 0, math.nan
            return its

        counts = steps.cause_count.astype(int)
        edges = np.r_[0, counts.cumsum()]
        for first in range(0, len(counts), STEPS_AT_ONCE):
            last = min(first + STEPS_AT_ONCE, len(counts))
            step = np.arange(first, last).repeat(counts[first:last])
            start, end = edges[first], edges[last]
            its = part(
                step, self._cause_numbers[start:end], self._cause_shares[5 * start : 5 * end]
            )
            # The last part has the costs of narrowed steps, and so only their stalls count here.
            replaced = np.isin(step, list(self.narrowed))
            its.low[replaced] = its.high[replaced] = 0
            yield its
        narrowed = self.narrowed.values()
        yield part(
            np.array(list(self.narrowed), int).repeat([len(each.causes) for each in narrowed]),
            [self.causes[key] for each in narrowed for key in each.causes],
            [share for each in narrowed for share in each.by_cause],
        )
