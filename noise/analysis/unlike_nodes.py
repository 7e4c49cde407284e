"""Sorts the recorded nodes into kinds, by the causes that only some of them suffer much from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from analysis.text import Numbers

MOST_KINDS = 6
UNLIKE = 4  # times the others' load
NOTABLE = 0.001  # of a CPU; a smaller load costs the same on a few nodes as spread over all


class Kind(NamedTuple):
    nodes: npt.NDArray[np.int64]
    causes: tuple[int, ...]  # of which it has more than the nodes that it was set apart from


def worst(loads: Numbers) -> npt.NDArray[np.bool_]:
    """The nodes that are not unlike the one with the greatest load."""
    return np.asarray(loads * UNLIKE >= loads.max(0))


def _excess(loads: Numbers) -> Numbers:
    """By cause, how far its worst nodes stand out, or 0."""
    high = worst(loads)
    theirs, others = ((loads * its).sum(0) / np.maximum(its.sum(0), 1) for its in (high, ~high))
    return np.where(~high.all(0) & (theirs > UNLIKE * others), theirs - others, 0)


def kinds(loads: Numbers) -> list[Kind]:
    """LOADS has a row for each node, and a column for each cause. The last kind is the rest."""
    found = [Kind(np.arange(len(loads)), ())]
    while len(found) < MOST_KINDS and loads.size:
        excess = np.array([_excess(loads[kind.nodes]) for kind in found])
        if excess.max() < NOTABLE:
            break
        index, cause = divmod(int(excess.argmax()), loads.shape[1])
        nodes, causes = found[index]
        high = worst(loads[nodes, cause])
        found[index : index + 1] = Kind(nodes[high], (*causes, cause)), Kind(nodes[~high], causes)
    return found
