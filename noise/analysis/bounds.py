"""The least and the most that noise can have cost a step, whatever its grain and balance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from analysis import briefs
from analysis.overlay import Array, Harm, Laid, Overlay, uncovered

ONE_NODE = 1.25  # if all nodes in turn would stall hardly more than one, their timing is no matter


class Bounds(NamedTuple):
    """Shares of the run's time: an entry for each cause, and a last one for all together."""

    low: Array
    high: Array
    missed: Array  # the part of high that rests on stalls of which only the sum is known
    timing: str | None


def _union(stalls: Laid) -> Array:
    return uncovered(stalls.at, stalls.length)


def _own_unions(stalls: Laid) -> Array:
    added = np.zeros_like(stalls.length)
    for cause in range(stalls.cause.max(initial=-1) + 1):
        its = np.flatnonzero(stalls.cause == cause)
        added[its] = uncovered(stalls.at[its], stalls.length[its])
    return added


def _timing(union: float, by_node: Array) -> str | None:
    together, in_turn = by_node.max(), 1 - np.prod(1 - by_node)
    if in_turn <= ONE_NODE * together:
        return None
    return "together" if union**2 < together * in_turn else "in turn"


def find(overlay: Overlay) -> Bounds:
    nodes, sample = overlay.nodes, overlay.sample
    stalled = np.c_[overlay.stalled, [node.stalled / 1000 for node in nodes]] / overlay.time
    stalled = stalled.clip(0, 1)
    parts = overlay.harm(sample, _own_unions), overlay.harm(sample, _union).total()
    harm = Harm._make(np.concatenate(pair, axis=-1) for pair in zip(*parts))
    timed = np.clip(harm.share() + harm.chance(), stalled.max(0), stalled.sum(0))
    timing = _timing(float(harm.share()[-1]), stalled[:, -1])
    if not overlay.synchronized:
        timed, timing = stalled.sum(0), "assumed in turn"

    free = 1 - briefs.unions(overlay)
    high = 1 - (1 - timed.clip(0, 1)) * np.r_[free, free.prod()]
    # One rank's stalls follow each other, and so are not independent.
    taken = np.c_[overlay.table("taken"), [float(node.taken) for node in nodes]] / 1000
    high = np.maximum(high, (taken / overlay.ranks[:, None]).max(0) / overlay.time).clip(0, 1)
    high[-1] = high.max()
    least = np.c_[overlay.table("least"), [float(node.least) for node in nodes]] / 1000
    return Bounds(np.minimum(least.min(0) / overlay.length, high), high, harm.missed, timing)
