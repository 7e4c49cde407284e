"""Finds the causes that stall a step's nodes at the same time, as cron does."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from analysis import stall_lengths
from analysis.noise_record import Noise

OF_CHANCE = 0.6  # two nodes in unison cover half the time that they would by chance
TELLING = 0.5  # of a node's stalled time, which the stalls that are laid over each other must make

Key = tuple[str, str]  # a cause's name and kind


def _cover(
    starts: Sequence[stall_lengths.Integers], lengths: Sequence[stall_lengths.Integers]
) -> float:
    return 1e3 * float(
        stall_lengths.union(np.concatenate(starts), np.concatenate(lengths))[1].sum()
    )


def loads(steps: Sequence[Sequence[Noise]]) -> dict[Key, float]:
    """For each such cause, the share of the time in which it stalls any node."""
    sums: dict[Key, list[float]] = defaultdict(lambda: [0.0] * 4)
    time = 0.0
    for step in steps:
        seen = max(noise.seen for noise in step)
        time += seen
        found = defaultdict(list)
        for noise in step:
            stalls = noise.longest
            for index in np.unique(stalls.cause):
                cause, its = noise.causes[index], stalls.cause == index
                lengths = stalls.length_us[its].astype(np.int64)
                found[cause.name, cause.kind].append((stalls.at_us[its], lengths, cause.stalled))
        for key, nodes in found.items():
            starts, all_lengths, stalled = zip(*nodes)
            covered, mean = _cover(starts, all_lengths), sum(stalled) / len(stalled)
            shares = (min(1, _cover([a], [b]) / seen) for a, b, _ in nodes)
            by_chance = seen * (1 - math.prod(1 - share for share in shares))
            for place, value in enumerate((covered, by_chance, mean, max(covered, mean))):
                sums[key][place] += value
    return {
        key: lost / time
        for key, (covered, by_chance, mean, lost) in sums.items()
        if TELLING * mean < covered < OF_CHANCE * by_chance
    }
