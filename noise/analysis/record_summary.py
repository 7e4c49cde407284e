"""Reads the first line of a record, which is its summary, or else the whole record."""

from __future__ import annotations

import contextlib
import os
from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis import json_file, records
from analysis.json_file import amount
from analysis.records import Record

if TYPE_CHECKING:
    from analysis.noise_record import Noise

START, END = b'{"summary":', b",\n"
COLUMNS = ("taken_ns", "least_ns", "stalled_ns", "brief_ns", "briefs", "realtime_ns")
STALLED, BRIEF, REALTIME = map(COLUMNS.index, ("stalled_ns", "brief_ns", "realtime_ns"))

Key = tuple[str, str]  # a cause's kind and name


class Sums(NamedTuple):
    """Of a record's noise, with the names that Noise and Cause have."""

    seen: int
    ranks_time: int
    unsynchronized: int
    taken: int
    least: int
    stalled: int
    tick_period: int
    tick_phase: int
    profiled: bool
    causes: list[Key]
    columns: Sequence[Sequence[int]]  # as in COLUMNS, each with an entry for each cause


class Summary(NamedTuple):
    record: Record  # without its noise
    sums: Sums | None


def _sums(data: Any) -> Sums | None:
    if data is None:
        return None
    causes, tick = data["causes"], data["tick"]
    kinds, names = causes["kind"], causes["name"]
    columns = [array("Q", causes[key]) for key in COLUMNS]  # which checks them all at once
    if {*map(len, columns), len(kinds)} != {len(names)} or {*map(type, kinds + names)} - {str}:
        raise ValueError("its causes are no table")
    return Sums(
        amount(data, "seen_ns"),
        amount(data, "ranks_ns"),
        amount(data, "unsynchronized_ns"),
        amount(data, "taken_ns"),
        amount(data, "least_ns"),
        amount(data, "stalled_ns"),
        json_file.number(tick, "period_ns", 0, 10**9),
        json_file.number(tick, "phase_ns", -(10**9), 10**9),
        bool(data["profiled"]),
        list(zip(kinds, names)),
        columns,
    )


def _sums_of(noise: Noise) -> Sums:
    fields = [key.removesuffix("_ns") for key in COLUMNS]
    return Sums(
        noise.seen,
        noise.ranks_time,
        noise.unsynchronized,
        noise.taken,
        noise.least,
        noise.stalled,
        noise.tick_period,
        noise.tick_phase,
        bool(noise.profile),
        [(cause.kind, cause.name) for cause in noise.causes],
        [array("Q", [getattr(cause, field) for cause in noise.causes]) for field in fields],
    )


def read(path: str) -> Summary:
    """Raises OSError, or one of json_file.FAULTS."""
    with records.open_file(path) as file:
        line, size = file.readline(records.MOST_BYTES), os.fstat(file.fileno()).st_size
    if line.startswith(START) and line.endswith(END):
        # If anything is amiss, the whole record either serves or shows what is wrong.
        with contextlib.suppress(OverflowError, *json_file.FAULTS):
            data = json_file.parse(line[len(START) : -len(END)])
            if data["rest_bytes"] == size - len(line):
                return Summary(records.of_object(data), _sums(data["sums"]))
    record = records.load(path)
    return Summary(record._replace(noise=None), _sums_of(record.noise) if record.noise else None)
