"""Lays the nodes' stalls over each other, and scales what they do in the sample to the whole run.

Times are microseconds. docs/cost.md has the method.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from analysis.interval import students_t
from analysis.noise_record import SECOND_US, Cause, Noise, Stalls

Array = npt.NDArray[Any]

MOST_CAUSES = 100  # of a step; those that took the least time become one
OTHERS = ("unknown", "other causes")
MOST_SCALED = 2  # a sample speaks for up to twice as much of a cause as its length suggests
MOSTLY_SYNCHRONIZED = 0.9


class Laid(NamedTuple):
    """Stalls of all nodes, in the order of their starts."""

    at: Array
    length: Array
    cause: Array  # an index into the step's causes
    node: Array
    rank: Array  # on that node
    amount: Array  # what it adds to the time in which its cause stalled its node

    def only(self, which: Array) -> Laid:
        return Laid._make(column[which] for column in self)


class Sample(NamedTuple):
    """Pieces of the run, end to end."""

    stalls: Laid
    longest: Laid  # those of the stalls that are also among their nodes' longest
    pieces: int
    width: int
    time: float  # the part of the pieces that is inside the step

    def table(self, stalls: Laid, values: Array, causes: int) -> Array:
        """The sums by piece and cause."""
        cells = stalls.at // self.width * causes + stalls.cause
        return np.bincount(cells, values, self.pieces * causes).reshape(self.pieces, causes)


class Harm(NamedTuple):
    """Shares of the run by cause, of which the first three add up."""

    longest: Array
    sampled: Array
    missed: Array  # by stalls that are neither among the longest nor like those of the sample
    unscaled: Array  # what sampled would be if the sample were typical
    scatter: Array  # by piece too

    def total(self) -> Harm:
        return Harm._make(part.sum(-1, keepdims=True) for part in self)

    def share(self) -> Array:
        """A run that is stalled all the time is hardly less so with fewer stalls."""
        room = np.maximum(1 - self.longest, 1e-9)
        scale = ratio(self.sampled, self.unscaled, 1).clip(0, 1)
        thinned = room * (1 - (1 - (self.unscaled / room).clip(0, 1)) ** scale)
        return np.array(self.longest + np.maximum(self.sampled, thinned) + self.missed)

    def chance(self) -> Array:
        """Half of the 95% interval that the choice of the sample leaves."""
        if (pieces := len(self.scatter)) < 2:
            return np.array(np.abs(self.scatter).sum(0))
        variance = (self.scatter**2).sum(0) * pieces / (pieces - 1)
        return np.array(students_t(pieces - 1) * np.sqrt(variance))


def ratio(above: Array, below: Array, otherwise: Array | float = 0) -> Array:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def uncovered(at: Array, length: Array) -> Array:
    """What each of the intervals, in the order of their starts, adds to their union."""
    reach = np.maximum.accumulate(at + length)
    reach[1:] -= np.maximum(reach[:-1], at[1:])
    reach[:1] = length[:1]
    return reach


def _lay(parts: Iterator[Laid], most: int) -> Laid:
    """Holds only one of the parts at a time, since together they can fill much of the memory."""
    first, count = next(parts), 0
    columns = [np.empty(most, column.dtype) for column in first]
    for part in itertools.chain([first], parts):
        for column, values in zip(columns, part):
            column[count : count + len(values)] = values
        count += len(part.at)
    order = np.argsort(columns[0][:count])
    return Laid._make(columns.pop(0)[order] for _ in first)


def _of_node(stalls: Stalls, node: int, causes: Array) -> Laid:
    apart = stalls.at_us + (stalls.cause.astype(np.int64) << 56)
    order = np.argsort(apart)
    amount = np.empty(len(order), np.int32)
    amount[order] = uncovered(apart[order], stalls.length_us[order])
    nodes = np.full(len(order), node, np.int32)
    return Laid(stalls.at_us, stalls.length_us, causes[stalls.cause], nodes, stalls.rank, amount)


def _within(stalls: Laid, starts: Array, width: int) -> Laid:
    """Those that start in one of the pieces, once these are end to end."""
    piece = np.searchsorted(starts, stalls.at, "right") - 1
    into = stalls.at - np.r_[starts, 0][piece]
    inside = (piece >= 0) & (into < width)
    return stalls._replace(at=(piece * width + into).astype(np.int32)).only(inside)


class Overlay:
    """One step's noise. Its tables have a row for each node, and a column for each cause."""

    def __init__(self, nodes: Sequence[Noise], start_ns: int, end_ns: int) -> None:
        self.nodes = nodes
        self.time = max(node.seen for node in nodes) / 1000
        self.length = max((end_ns - start_ns) / 1000, self.time)
        self.synchronized = len(nodes) == 1 or all(
            node.unsynchronized <= (1 - MOSTLY_SYNCHRONIZED) * node.seen for node in nodes
        )
        self.ranks = np.array([max(node.ranks_time / node.seen, 1) for node in nodes])
        self._match_causes()
        self.stalled, self.brief = self.table("stalled") / 1000, self.table("brief") / 1000
        self.briefs = self.table("briefs")

        self.longest = _lay(
            (_of_node(node.longest, i, self.columns[i]) for i, node in enumerate(nodes)),
            sum(len(node.longest.at_us) for node in nodes),
        )
        seconds = set(nodes[0].seconds).intersection(*(node.seconds for node in nodes))
        starts = np.array(sorted(seconds), np.int64) * SECOND_US
        sampled = (
            _within(_of_node(node.sample, i, self.columns[i]), starts, SECOND_US)
            for i, node in enumerate(nodes)
        )
        edges = np.clip([starts, starts + SECOND_US], start_ns / 1000, end_ns / 1000)
        self.sample = Sample(
            _lay(sampled, sum(len(node.sample.at_us) for node in nodes)),
            _within(self.longest, starts, SECOND_US),
            len(starts),
            SECOND_US,
            float((edges[1] - edges[0]).sum()),
        )
        self._in_spells = np.array([self._spells(each) for each in self.entries]) / 1000

    def _match_causes(self) -> None:
        taken: Counter[tuple[str, str]] = Counter()
        for cause in (cause for node in self.nodes for cause in node.causes):
            taken[cause.kind, cause.name] += cause.taken
        self.causes = [key for key, _ in taken.most_common(MOST_CAUSES)]
        self.causes += [OTHERS] * (len(taken) > MOST_CAUSES)
        index = {key: column for column, key in enumerate(self.causes)}
        self.columns = [
            np.array([index.get((c.kind, c.name), MOST_CAUSES) for c in node.causes], np.int8)
            for node in self.nodes
        ]
        self.entries: list[list[tuple[int, Cause]]] = [[] for _ in self.causes]
        for row, node in enumerate(self.nodes):
            for column, cause in zip(self.columns[row].tolist(), node.causes):
                self.entries[column].append((row, cause))

    @staticmethod
    def _spells(entries: Sequence[tuple[int, Cause]]) -> float:
        """For how long it can have stalled any node. Spells that are alike are at the same time."""
        alike = defaultdict(list)
        for _, cause in entries:
            alike[cause.spells, cause.first_spell, cause.last_spell].append(cause)
        return sum(
            min(sum(float(c.stalled) for c in group), max(c.spells_time for c in group) or math.inf)
            for group in alike.values()
        )

    def table(self, field: str) -> Array:
        table = np.zeros((len(self.nodes), len(self.causes)))
        for column, entries in enumerate(self.entries):
            values = [float(getattr(cause, field)) for _, cause in entries]
            table[:, column] = np.bincount([row for row, _ in entries], values, len(self.nodes))
        return table

    def of_kind(self, kind: str) -> Array:
        return np.array([each == kind for each, _ in self.causes], bool)

    def thinned(self, most: int, least_width: float) -> Sample:
        """A sample of about MOST stalls at most, from a piece of as many seconds as possible."""
        whole = self.sample
        if (share := most / max(len(whole.stalls.at), 1)) >= 1:
            return whole
        time = share * whole.pieces * SECOND_US
        width = math.ceil(min(max(share * SECOND_US, least_width), SECOND_US, time))
        random = np.random.default_rng(0)
        seconds = np.sort(random.permutation(whole.pieces)[: max(round(time / width), 1)])
        # Pieces that tile the second give its first instant, at which timers fire, a fair chance.
        starts = (
            seconds * SECOND_US + random.integers(SECOND_US // width, size=len(seconds)) * width
        )
        stalls, longest = (_within(each, starts, width) for each in (whole.stalls, whole.longest))
        kept = len(starts) * width / (whole.pieces * SECOND_US)
        return Sample(stalls, longest, len(starts), width, whole.time * kept)

    def harm(self, sample: Sample, charge: Callable[[Laid], Array]) -> Harm:
        """CHARGE gives the time that each of some stalls costs, beside the others of them.

        The longest count as they are, and the sample tells only what the rest add to them.
        """
        count, longest = len(self.causes), self.longest

        def beyond_longest(value: Callable[[Laid], Array]) -> Array:
            with_all, with_longest = (
                sample.table(each, value(each), count) for each in (sample.stalls, sample.longest)
            )
            return np.array(with_all - with_longest, float)

        long_cost = np.bincount(longest.cause, charge(longest), count)
        long_amount = np.bincount(longest.cause, longest.amount, count)
        costs, amounts = beyond_longest(charge), beyond_longest(lambda stalls: stalls.amount)
        cost, amount = costs.sum(0), amounts.sum(0)

        rest = np.maximum(self.stalled.sum(0) - long_amount, 0)
        stretch = max(self.length / max(sample.time, 1), 1)
        weight = np.minimum(ratio(rest, amount, stretch), MOST_SCALED * stretch)
        rate = ratio(cost, amount, 1).clip(0, 1)
        missed = np.maximum(rest - weight * amount, 0) * ratio(long_cost, long_amount, rate)
        expected = ratio(cost, amount) * amounts if sample.pieces > 1 else 0
        parts = (
            long_cost,
            weight * cost,
            np.minimum(missed, self._in_spells),
            stretch * cost,
            weight * (costs - expected) * math.sqrt(1 - 1 / stretch),
        )
        return Harm._make(part / self.time for part in parts)
