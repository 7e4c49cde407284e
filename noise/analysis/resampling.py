"""What else the machine's noise may be, given that a trace is only a sample of it."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from analysis import sources
from analysis.series import Series
from analysis.sources import Source
from analysis.text import Numbers

BLOCKS = 20  # of the time, which all CPUs share, since they are often disturbed together
REPLICATES = 400
TAIL = 10  # the longest detours, by which the unseen ones are guessed
MOST_DOUBLINGS = 6
MOST_UNSEEN_LOAD = 0.02  # of each doubling
ENOUGH = 10  # supersteps' worth of the whole machine's time, in the traces


def _blocks(series: Series) -> Numbers:
    return np.minimum(series.starts * BLOCKS // series.span, BLOCKS - 1)


def _extremes(everything: Sequence[Series], exposure: float, seed: int) -> list[Numbers]:
    """The blocks' weights at both ends of the 95% range, by a superstep's longest detour."""
    lengths = np.concatenate([series.lengths for series in everything])
    blocks = np.concatenate([_blocks(series) for series in everything])
    edges = np.geomspace(100, max(200, lengths.max() * 1.01), 100)
    counts = np.histogram2d(blocks, lengths, [np.arange(BLOCKS + 1), edges])[0]
    at_least = counts[:, ::-1].cumsum(1)[:, ::-1] * exposure / sum(s.span for s in everything)
    weights = np.random.default_rng(seed).multinomial(BLOCKS, [1 / BLOCKS] * BLOCKS, REPLICATES)
    order = np.argsort(-np.expm1(-weights @ at_least) @ np.diff(edges))
    return [weights[order[round(share * REPLICATES)]].astype(float) for share in (0.025, 0.975)]


def unseen(lengths: Numbers, span: float, exposure: float) -> list[Source]:
    """Longer detours than any in that span, at the highest rates that their absence allows."""
    if len(lengths) <= TAIL:
        return []
    longest = np.sort(lengths)[-TAIL - 1 :].clip(1)
    # Hill's estimate of a power law, and what it may be off by with so few.
    growth = min(1.0, float(np.log(longest[1:] / longest[0]).mean()) * (1 + 2 / math.sqrt(TAIL)))
    found = []
    for step in range(1, MOST_DOUBLINGS + 1):
        gap, length = span / 3 * 4 ** (step - 1), float(longest[-1]) * 4 ** (step * growth)
        if gap < 100 * exposure or step == 1:
            found.append(Source(max(gap, length / MOST_UNSEEN_LOAD), length, True, True))
    return found


def with_unseen(light: list[Source], heavy: list[Source], more: list[Source]) -> list[list[Source]]:
    return [light, heavy + [each._replace(hard=False) for each in more], heavy + more]


def alternatives(
    everything: Sequence[Series], long_ones: bool, exposure: float, seed: int, more: float = 1
) -> list[list[Source]]:
    """Light noise; and heavy noise with unseen detours, which are deferrable and then not.

    EXPOSURE is the time of all ranks together in one superstep. MORE gives what they would be
    with so many times as much of the same.
    """
    if not any(len(series.lengths) for series in everything):
        return []
    light, heavy = (
        sources.of_traces(
            everything, long_ones, [weights[_blocks(s).astype(int)] for s in everything]
        )
        for drawn in _extremes(everything, exposure, seed)
        for weights in [1 + (drawn - 1) / math.sqrt(more)]
    )
    lengths = np.concatenate([series.lengths for series in everything])
    span = more * sum(series.span for series in everything)
    return with_unseen(light, heavy, unseen(lengths, span, exposure))


def shortfall(everything: Sequence[Series], exposure: float) -> float:
    """How long each of the traces' CPUs should have been measured, or 0 if that was enough."""
    needed = ENOUGH * exposure
    return needed / len(everything) if sum(series.span for series in everything) < needed else 0
