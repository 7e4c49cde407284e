"""Which nodes and CPUs of the simulated machine each source strikes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from analysis.sources import Source

MOST_LOAD = 0.75  # of a CPU
LONGEST_GAP = 1e18  # that the engine reads, which is as good as never


def nodes_of(shares: tuple[float, float], nodes: int) -> range:
    """However rare a kind of node is, the job has one."""
    first = min(round(shares[0] * nodes), nodes - 1)
    return range(first, max(first + 1, round(shares[1] * nodes)))


def by_node(
    sources: Sequence[Source], nodes: int, load: Callable[[Source], float]
) -> dict[int, float]:
    """The sum of those loads, on each node at which it can change."""
    ranges = [nodes_of(source.nodes, nodes) for source in sources]
    firsts = {0, *(edge for each in ranges for edge in (each.start, each.stop))} - {nodes}
    return {
        node: sum(load(source) for source, its in zip(sources, ranges) if node in its)
        for node in firsts
    }


def worst_load(sources: Sequence[Source], nodes: int, crowded: int) -> float:
    """Of any CPU, if each node's own sources share so many CPUs."""
    return max(by_node(sources, nodes, lambda s: s.load() / (crowded if s.of_node else 1)).values())


def crowded_cpus(sources: Sequence[Source], nodes: int, cpus: int) -> int:
    """A node's own sources share as few CPUs as will hold them, as a daemon works in series."""
    return next((n for n in range(1, cpus) if worst_load(sources, nodes, n) <= MOST_LOAD), cpus)


def row(source: Source, nodes: int, cpus: int, crowded: int, spreads: bool) -> tuple[float, ...]:
    """As the engine reads it."""
    its = nodes_of(source.nodes, nodes)
    moves = spreads and cpus > 1 and not source.bound and not source.of_node
    kind = 0 if source.hard else 1 + moves
    gap, cpus = (source.gap * crowded, min(cpus, crowded)) if source.of_node else (source.gap, cpus)
    return (
        min(gap, LONGEST_GAP),
        source.length,
        source.poisson,
        kind,
        source.tick,
        its.start,
        its.stop,
        cpus,
    )


def machine_rate(source: Source, nodes: int, cpus: int) -> float:
    """Its events in a nanosecond, on the whole machine."""
    return len(nodes_of(source.nodes, nodes)) * (1 if source.of_node else cpus) / source.gap
