"""Shares each node's time among the steps that ran on it, so that no hour counts twice."""

from __future__ import annotations

import numpy as np

from analysis.overlay import Array


def share(node: Array, start: Array, end: Array, part: Array) -> Array:
    """Each step's own time. It wants a PART of every instant, and gets less if that is not left."""
    count = len(node)
    times, nodes = np.r_[start, end], np.r_[node, node]
    order = np.lexsort((times, nodes))
    wanted = np.r_[part, -part][order].cumsum()[:-1]
    gaps = np.diff(times[order]) * (np.diff(nodes[order]) == 0)
    given = np.zeros(2 * count)
    given[order[1:]] = (gaps / np.maximum(wanted, 1)).cumsum()
    return np.array(part * (given[count:] - given[:count]))
