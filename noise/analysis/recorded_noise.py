"""Turns the causes in watched jobs' records into the simulator's sources."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from analysis import in_unison, reach, resampling, stall_lengths, unlike_nodes
from analysis.in_unison import Key
from analysis.noise_record import Cause, Noise
from analysis.recorded_job import Step
from analysis.sources import Source
from analysis.stall_lengths import BINS, COUNT, KNOWN, TIME
from analysis.text import Numbers


class Nature(NamedTuple):
    hard: bool
    bound: bool
    of_node: bool


DAEMON = Nature(hard=False, bound=False, of_node=True)
BOUND_THREAD = Nature(hard=False, bound=True, of_node=False)
OF_EACH_CPU = Nature(hard=True, bound=True, of_node=False)
OF_THE_NODE = Nature(hard=True, bound=True, of_node=True)  # also of every kind not named below
NATURES = {
    **dict.fromkeys(("service", "script", "process", "kernel-thread", "user"), DAEMON),
    **dict.fromkeys(("interrupt", "tick", "steal", "helper"), OF_EACH_CPU),
}
# A record names a kernel thread without its CPU, so it does not tell which workers are unbound.
ONE_FOR_EACH_CPU = ("kworker", "ksoftirqd", "ktimers", "migration", "cpuhp", "irq_work", "rcuc")
LEAST_TIMED = 50e3


def _nature(key: Key) -> Nature:
    name, kind = key
    is_bound = kind == "kernel-thread" and name in ONE_FOR_EACH_CPU
    return BOUND_THREAD if is_bound else NATURES.get(kind, OF_THE_NODE)


@dataclass
class Tally:
    """One cause's, on some nodes."""

    table: Numbers = field(default_factory=lambda: np.zeros((3, BINS)))
    taken: float = 0
    realtime: float = 0
    in_spells: float = 0  # the time that it took in them, if they are rare
    spells: int = 0

    def add(self, other: Tally) -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)


class Found(NamedTuple):
    cause: Key
    source: Source
    known: float  # how many independent events its rate rests on


class Unlike(NamedTuple):
    nodes: list[str]
    causes: list[str]
    simulated_nodes: int


def _named(nodes: Sequence[str]) -> str:
    return nodes[0] + (f" and {len(nodes) - 1:,} more" if len(nodes) > 1 else "")


def _tallies(noise: Noise) -> Iterator[tuple[Cause, Tally]]:
    tables = stall_lengths.timed(noise), stall_lengths.brief(noise)
    for cause, timed, brief, in_spells in zip(
        noise.causes, *tables, stall_lengths.in_spells(noise)
    ):
        if not _nature((cause.name, cause.kind)).of_node:
            timed[[TIME, COUNT]] *= max(1, (cause.taken - cause.brief) / max(1, cause.stalled))
        tally = Tally(timed + brief, cause.taken, min(cause.realtime, cause.taken))
        if cause.spells and cause.spells_time < noise.seen / 2:
            tally.in_spells, tally.spells = in_spells, cause.spells
        if tally.table[TIME].any():
            yield cause, tally


def _merged(found: Sequence[Found]) -> list[tuple[Source, float]]:
    """Sources that differ in little but their rate become one, with all their known events."""
    alike = defaultdict(list)
    for _, source, known in found:
        sizes = int(math.log2(max(source.length, 1e3) / 1e3)), int(math.log(source.lump + 1, 4))
        alike[sizes, source._replace(gap=0, length=0, width=0, lump=0)].append((source, known))
    merged = []
    for each in alike.values():
        rate, load = sum(1 / s.gap for s, _ in each), sum(s.load() for s, _ in each)
        width = sum(s.width * s.load() for s, _ in each) / load
        lump = sum(s.lump * s.load() for s, _ in each) / load
        source = each[0][0]._replace(gap=1 / rate, length=load / rate, width=width, lump=lump)
        merged.append((source, sum(known for _, known in each)))
    return merged


class Recorded:
    """The noise of all recorded nodes, without the causes of some names."""

    def __init__(self, steps: Sequence[Step], without: Collection[str]) -> None:
        self.nodes = sorted({record.node for step in steps for record, _ in step})
        number = {node: index for index, node in enumerate(self.nodes)}
        self._time = np.zeros((2, len(self.nodes)))  # awake: of all ranks, and of a mean one
        self._tallies: dict[Key, dict[int, Tally]] = defaultdict(lambda: defaultdict(Tally))
        self._tick = 0
        for record, noise in (each for step in steps for each in step):
            awake = noise.ranks_time - noise.asleep
            self._time[:, number[record.node]] += awake, noise.seen * awake / noise.ranks_time
            self._tick = noise.tick_period or self._tick
            for cause, tally in _tallies(noise):
                if cause.name not in without and cause.unit not in without:
                    self._tallies[cause.name, cause.kind][number[record.node]].add(tally)
        self.time = float(self._time[1].sum())

        together = in_unison.loads([[noise for _, noise in step] for step in steps])
        self._unison = {
            key: load
            for key, load in together.items()
            if key in self._tallies and _nature(key).of_node
        }
        self._apart = [key for key in self._tallies if key not in self._unison]
        loads = np.array([self._loads(key) for key in self._apart]).reshape(-1, len(self.nodes))
        self._kinds = unlike_nodes.kinds(loads.T)
        edges = np.cumsum([0, *(len(kind.nodes) for kind in self._kinds)]) / len(self.nodes)
        self._shares = list(zip(edges.tolist(), edges[1:].tolist()))
        self.found = list(self._find())

    def _loads(self, key: Key) -> Numbers:
        """By node, the share of a CPU that the cause takes."""
        taken = np.zeros(len(self.nodes))
        for node, tally in self._tallies[key].items():
            taken[node] = tally.table[TIME].sum()
        return np.asarray(taken / self._time[int(_nature(key).of_node)])

    def _find(self) -> Iterator[Found]:
        telling = {self._apart[cause] for kind in self._kinds for cause in kind.causes}
        everywhere = list(range(len(self.nodes)))
        for key in self._tallies:
            if key in self._unison:  # which costs what it would on one node
                yield from self._sources(key, everywhere, (1, 1), self._unison[key])
            elif key in telling:
                for kind, shares in zip(self._kinds, self._shares):
                    yield from self._sources(key, kind.nodes.tolist(), shares)
            else:
                yield from self._sources(key, everywhere, (0, 1))

    def _sources(
        self, key: Key, nodes: list[int], shares: tuple[float, float], load: float = 0
    ) -> Iterator[Found]:
        nature, total = _nature(key), Tally()
        for node in self._tallies[key].keys() & nodes:
            total.add(self._tallies[key][node])
        if not (lost := float(total.table[TIME].sum())):
            return
        span = lost / load if load else float(self._time[int(nature.of_node), nodes].sum())
        tick = self._tick if key[1] == "tick" else 0
        width = max(1, total.taken / lost)
        lump = total.in_spells / total.spells if total.in_spells > lost / 2 else 0
        hard = 1 if nature.hard else total.realtime / max(1, total.taken)
        for time, count, known in total.table.T[total.table[TIME] > 0].tolist():
            for is_hard, share in ((True, hard), (False, 1 - hard)):
                if share:
                    gap, length = span / count / share, time / count
                    source = Source(gap, length, gap > 2 * tick, is_hard, tick, nature.bound)
                    its_lump = lump if not is_hard and lump > 2 * length else 0
                    source = source._replace(
                        of_node=nature.of_node, nodes=shares, width=width, lump=its_lump
                    )
                    events = min(known, total.spells) if lump else known
                    yield Found(key, source, max(1, events * share))

    def sources(self, gone: Key | None = None) -> tuple[Source, ...]:
        return tuple(s for s, _ in _merged([each for each in self.found if each.cause != gone]))

    def alternatives(
        self, exposure: float, more: float = 1, gone: Key | None = None
    ) -> list[list[Source]]:
        """As resampling.alternatives(), with the time of all nodes in a superstep for EXPOSURE."""
        found = [each for each in self.found if each.cause != gone]
        merged = _merged(found)
        # The root of a count of random events has a standard error of a half.
        light, heavy = (
            [
                source._replace(gap=source.gap / factor)
                for source, known in merged
                if (factor := (1 + sign / math.sqrt(known * more)) ** 2)
            ]
            for sign in (-1, 1)
        )
        tables = [
            t.table for key, its in self._tallies.items() if key != gone for t in its.values()
        ]
        total = sum(tables, np.zeros((3, BINS)))
        seen = total[:, total[COUNT] > 0]
        counts = np.minimum(np.ceil(seen[KNOWN]), resampling.TAIL + 1).astype(int)
        lengths = np.append(
            np.repeat(seen[TIME] / seen[COUNT], counts), [LEAST_TIMED] * (resampling.TAIL + 1)
        )
        unseen = resampling.unseen(lengths, self.time * more, exposure)
        return resampling.with_unseen(light, heavy, [s._replace(of_node=True) for s in unseen])

    def where(self, key: Key) -> str:
        """The nodes that a cause is worst on, if those are not most."""
        loads = self._loads(key)
        worst = np.argsort(-loads, kind="stable")[: unlike_nodes.worst(loads).sum()]
        return _named([self.nodes[n] for n in worst]) if len(worst) <= len(self.nodes) / 2 else ""

    def unlike(self, nodes: int) -> list[Unlike]:
        """Each kind of node but the rest, in a machine of so many."""
        return [
            Unlike(
                [self.nodes[node] for node in kind.nodes],
                list(dict.fromkeys(self._apart[cause][0] for cause in kind.causes)),
                len(reach.nodes_of(shares, nodes)),
            )
            for kind, shares in zip(self._kinds[:-1], self._shares)
        ]

    def notes(self, nodes: int) -> Iterator[str]:
        for kind in self.unlike(nodes):
            yield (
                f"Kept apart for {', '.join(kind.causes)}: {_named(kind.nodes)}, of "
                f"{len(self.nodes):,} recorded nodes. The same share is assumed here: "
                f"{kind.simulated_nodes:,} of {nodes:,}."
            )
        if self._unison:
            names = ", ".join(name for name, _ in self._unison)
            yield f"Taken to strike all nodes at once, as in the records: {names}."
        taken = {key: sum(t.taken for t in its.values()) for key, its in self._tallies.items()}
        if sum(time for key, time in taken.items() if key[1] == "steal") > sum(taken.values()) / 10:
            yield "Steal time is known only as a sum, and is assumed to come in stalls of 1 ms."
