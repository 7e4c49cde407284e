"""How the time that each cause took in one record is spread over lengths of stall."""

from __future__ import annotations

import numpy as np
import numpy.typing as npt

from analysis.noise_record import MOST_LONGEST, SECOND_US, Noise, Stalls
from analysis.text import Numbers

Integers = npt.NDArray[np.int64]

BINS = 32  # doublings, from a microsecond
TIME, COUNT, KNOWN = range(3)  # KNOWN counts the stalls that the other two rest on
ROUNDING_US = 2
SPELL_US = 1000  # of a second, as in the record
STEAL_NS = 1e6  # a guess at a hypervisor's slice, as the kernel tells only their sum


def union(starts: Integers, lengths: Integers) -> tuple[Integers, Integers]:
    """The index of the first stall, and the length, of each run of stalls that touch."""
    order = np.argsort(starts, kind="stable")
    starts = starts[order]
    ends = np.maximum.accumulate(starts + lengths[order])
    firsts = np.flatnonzero(starts > np.append(-np.inf, ends + ROUNDING_US)[:-1])
    return order[firsts], np.append(ends[firsts[1:] - 1], ends[-1:]) - starts[firsts]


def _joined(stalls: Stalls, longest_us: float = np.inf) -> tuple[Integers, Numbers]:
    """Causes and lengths, with one stall for all ranks, and no longer cut at whole seconds."""
    kept = stalls.length_us <= longest_us
    at, cause = stalls.at_us[kept], stalls.cause[kept].astype(np.int64)
    apart = at + cause * (at.max(initial=0) + 2 * SECOND_US)
    firsts, lengths = union(apart, stalls.length_us[kept].astype(np.int64))
    return cause[firsts], lengths * 1e3


def _add(
    table: Numbers, causes: Integers, lengths: Numbers, counts: Numbers, known: Numbers
) -> None:
    place = causes, np.minimum(np.log2(np.maximum(lengths / 1e3, 1)).astype(int), BINS - 1)
    for row, values in ((TIME, lengths * counts), (COUNT, counts), (KNOWN, known)):
        np.add.at(table[:, row], place, values)


def timed(noise: Noise) -> Numbers:
    """By cause, row and bin. The longest stalls count once; the sample stands for the rest."""
    size = len(noise.causes)
    table = np.zeros((size, 3, BINS))
    causes, lengths = _joined(noise.longest)
    _add(table, causes, lengths, np.ones(len(causes)), np.ones(len(causes)))
    if len(noise.longest.cause) < MOST_LONGEST and len(causes):
        limit = 0.0
    else:
        limit = float(noise.longest.length_us.min(initial=SECOND_US))
    stalled, number = (
        np.array([(c.stalled, c.stalls) for c in noise.causes], float).reshape(-1, 2).T
    )
    rest = np.maximum(0, stalled - table[:, TIME].sum(1))
    unlisted = np.maximum(1, number - table[:, COUNT].sum(1))

    causes, lengths = _joined(noise.sample, limit)
    sampled = np.bincount(causes, lengths, size)
    scale = (rest / np.maximum(sampled, 1))[causes]
    _add(table, causes, lengths, scale, np.minimum(scale, 1))
    missed = np.flatnonzero((sampled == 0) & (rest > unlisted * ROUNDING_US * 1e3))
    _add(table, missed, (rest / unlisted)[missed], unlisted[missed], unlisted[missed])
    return table


def brief(noise: Noise) -> Numbers:
    """The same for the brief stalls of all ranks together, at their mean length."""
    table = np.zeros((len(noise.causes), 3, BINS))
    time, number = np.array([(c.brief, c.briefs) for c in noise.causes], float).reshape(-1, 2).T
    causes = np.flatnonzero(time)
    counts = np.where(number, number, time / STEAL_NS)[causes]
    _add(table, causes, time[causes] / counts, counts, np.maximum(counts, 1))
    return table


def in_spells(noise: Noise) -> Numbers:
    """By cause, the time of its timed stalls that fell in its spells."""
    if not noise.seconds:
        return np.array([cause.stalled for cause in noise.causes], float)
    by_second = np.zeros((len(noise.causes), len(noise.seconds)))
    seconds = np.searchsorted(noise.seconds, noise.sample.at_us // SECOND_US)
    np.add.at(by_second, (noise.sample.cause, seconds), noise.sample.length_us)
    quiet = by_second < SPELL_US
    loads = (by_second * quiet).sum(1) / np.maximum(quiet.sum(1), 1) / SECOND_US
    outside = loads * [max(0, noise.seen - cause.spells_time) for cause in noise.causes]
    return np.asarray(np.maximum(0, [cause.stalled for cause in noise.causes] - outside))
