"""Reads the field "noise" of a record; spank_cosched(8) describes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from analysis import json_file
from analysis.json_file import amount, text

SECOND_US = 10**6
NONE = -1  # for the rank of a stall, and the cause of a slot

# As in cosched/wire/noise.h.
MOST_CAUSES, MOST_PROGRAMS, MOST_SLOTS, MOST_LONGEST = 32, 4, 128, 64
MOST_SECONDS, MOST_STALLS, MOST_RANKS, MOST_GRAINS = 64, 4096, 1024, 12


@dataclass(frozen=True)
class Stalls:
    """Columns of one length. No stall outlasts the whole second in which it starts."""

    at_us: npt.NDArray[np.int64]  # grid time
    length_us: npt.NDArray[np.int32]
    cause: npt.NDArray[np.int8]  # an index into the record's causes
    rank: npt.NDArray[np.int16]  # an index into the profile's ranks, or NONE

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stalls) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )


NO_STALLS = Stalls(
    np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int8), np.zeros(0, np.int16)
)


class Cause(NamedTuple):
    name: str
    kind: str
    unit: str
    taken: int  # times are in nanoseconds, unless their names say otherwise
    least: int
    stalled: int
    stalls: int
    briefs: int
    brief: int
    realtime: int
    spells: int
    spells_time: int
    first_spell: int
    last_spell: int
    programs: dict[str, int]


class Rank(NamedTuple):
    number: int
    computing: float  # a share of its time, as is the next
    taken: float


class Profile(NamedTuple):
    start: int
    time: int
    waits: int
    grains: list[tuple[float, int]]  # the count and the time of each group that has both
    ranks: list[Rank]


class Noise(NamedTuple):
    seen: int
    ranks_time: int
    asleep: int
    unsynchronized: int
    taken: int
    least: int
    stalled: int
    causes: list[Cause]
    tick_period: int
    tick_phase: int
    start: int
    slot: int
    lost_us: list[int]  # by slot, as is the next
    slot_causes: list[int]
    longest: Stalls
    seconds: list[int]  # of the sample, ascending
    sample: Stalls
    profile: Profile | None


def _list(data: Any, key: str, most: int) -> list[Any]:
    if not isinstance(items := data[key], list) or len(items) > most:
        raise ValueError(f"its {key!r} is no list of up to {most:,} entries")
    return items


def _integers(data: Any, key: str, count: int, least: int, most: int) -> list[int]:
    items = _list(data, key, count)
    if items and not (set(map(type, items)) == {int} and least <= min(items) <= max(items) <= most):
        raise ValueError(f"its {key!r} has an entry that is no number in range")
    return items


def _stalls(
    key: str, texts: Sequence[str], starts_us: Sequence[int], most: int, causes: int, ranks: int
) -> Stalls:
    """Each text's instants count from its own start."""
    wrong = ValueError(f"its {key!r} is no list of up to {most:,} stalls")
    if not (words := " ".join(texts).strip()):
        return NO_STALLS
    # numpy would stop at a stray sign or letter, and some releases of it without an error.
    if f" {words} ".replace(" -1 ", " ").encode(errors="replace").translate(None, b"0123456789 "):
        raise wrong
    rows = [np.fromstring(each.strip(), np.int64, sep=" ") for each in texts]
    if any(len(each) % 4 for each in rows) or sum(map(len, rows)) > 4 * most:
        raise wrong
    at, length, cause, rank = np.concatenate(rows).reshape(-1, 4).T
    latest = SECOND_US if key == "sample" else json_file.LARGEST // 1000
    limits = (at, 0, latest), (length, 0, SECOND_US + 1), (cause, 0, causes), (rank, NONE, 1 << 16)
    if any(((column < least) | (column >= end)).any() for column, least, end in limits):
        raise ValueError(f"its {key!r} has a stall that is out of range")
    at = at + np.repeat(np.array(starts_us, np.int64), [len(each) // 4 for each in rows])
    return Stalls(
        at,
        np.minimum(length, SECOND_US - at % SECOND_US).astype(np.int32),
        cause.astype(np.int8),
        np.where(rank < ranks, rank, NONE).astype(np.int16),
    )


def _cause(data: Any) -> Cause:
    sums = "taken_ns least_ns stalled_ns stalls briefs brief_ns realtime_ns spells spells_ns"
    keys = [*sums.split(), "first_spell_ns", "last_spell_ns"]
    programs = _list(data, "programs", MOST_PROGRAMS)
    return Cause._make(
        [
            *(text(data, key) for key in ("name", "kind", "unit")),
            *(amount(data, key) for key in keys),
            {text(each, "name"): amount(each, "time_ns") for each in programs},
        ]
    )


def _rank(row: Any) -> Rank:
    """A share comes from two clocks, and so can be a little over 1."""
    if len(row) == len(Rank._fields) and bool not in map(type, row):
        number, computing, taken = row
        if NONE <= number < 1 << 31 and 0 <= computing <= 2 and 0 <= taken <= 2:
            return Rank(int(number), min(computing, 1.0), min(taken, 1.0))
    raise ValueError("its 'ranks' has an entry that is no number with two shares")


def _profile(data: Any) -> Profile | None:
    if data is None:
        return None
    grains = [
        (json_file.real(each, "count", 0, json_file.LARGEST), amount(each, "time_ns"))
        for each in _list(data, "grains", MOST_GRAINS)
    ]
    return Profile(
        start=amount(data, "start_ns"),
        time=amount(data, "time_ns"),
        waits=amount(data, "waits"),
        grains=[(count, time) for count, time in grains if count >= 1 and time],
        ranks=[_rank(row) for row in _list(data, "ranks", MOST_RANKS)],
    )


def parse(data: Any) -> Noise:
    """Raises one of json_file.FAULTS."""
    causes = [_cause(each) for each in _list(data, "causes", MOST_CAUSES)]
    profile, timeline, sample = _profile(data["profile"]), data["timeline"], data["sample"]
    start, indexes = (
        amount(timeline, "start_ns"),
        (len(causes), len(profile.ranks) if profile else 0),
    )

    lost_us = _integers(timeline, "lost_us", MOST_SLOTS, 0, json_file.LARGEST // 1000)
    slot_causes = _integers(timeline, "causes", MOST_SLOTS, NONE, len(causes) - 1)
    if len(lost_us) != len(slot_causes):
        raise ValueError("its 'lost_us' and its slots' 'causes' differ in length")
    seconds = _integers(sample, "seconds", MOST_SECONDS, 0, json_file.LARGEST // 10**9)
    texts = _list(sample, "stalls", MOST_SECONDS)
    if seconds != sorted(set(seconds)) or len(seconds) != len(texts):
        raise ValueError("its 'seconds' do not ascend, or are not as many as their 'stalls'")
    starts_us = [second * SECOND_US for second in seconds]
    return Noise(
        seen=amount(data, "seen_ns"),
        ranks_time=amount(data, "ranks_ns"),
        asleep=amount(data, "asleep_ns"),
        unsynchronized=amount(data, "unsynchronized_ns"),
        taken=amount(data, "taken_ns"),
        least=amount(data, "least_ns"),
        stalled=amount(data, "stalled_ns"),
        causes=causes,
        tick_period=json_file.number(data["tick"], "period_ns", 0, 10**9),
        tick_phase=json_file.number(data["tick"], "phase_ns", -(10**9), 10**9),
        start=start,
        slot=amount(timeline, "slot_ns"),
        lost_us=lost_us,
        slot_causes=slot_causes,
        longest=_stalls(
            "longest", [text(data, "longest")], [start // 1000], MOST_LONGEST, *indexes
        ),
        seconds=seconds,
        sample=_stalls("sample", texts, starts_us, MOST_STALLS, *indexes),
        profile=profile,
    )
