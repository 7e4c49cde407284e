"""Reads the records that --cosched=CLASS,report=DIR leaves, one for each node and step."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from analysis.command import Failure

NAME = re.compile(r"\d+\.(\d+|batch)\..+\.json")
MOST_BYTES = 1 << 20
MOST_NODES = 1 << 20
SAME_RUN_NS = 60 * 10**9  # Slurm holds a requeued job for two minutes, unless told otherwise
STATES = ("favored", "unfavored", "detached", "out_of_sync", "paused")
COLLECTIONS = ("aligned", "forced", "other")


class Rescues(NamedTuple):
    number: int
    time: int
    held_up: int
    held_up_by: str


class Windows(NamedTuple):
    elastic: bool
    number: int
    time: int
    longest: int
    overflowed: int


class Trial(NamedTuple):
    value: float | None  # None, as are the next two, if the node can claim nothing
    low: float | None
    high: float | None
    pairs: int
    needed: int
    spoiled: bool
    counts: str | None
    stayed_on: str | None


class Collections(NamedTuple):
    processes: int
    numbers: dict[str, int]  # by kind, as is the next
    times: dict[str, int]


class Record(NamedTuple):
    job: int
    step: str
    node: str
    node_index: int
    node_count: int
    node_list: str
    class_name: str
    start: int  # all times are in nanoseconds
    cause: str  # of a refusal or a pause
    time: dict[str, int]  # by state
    flips: int
    mean_lateness: int
    max_lateness: int
    clock_error: int | None
    switches: int | None
    migrations: int | None
    waited_favored: int
    waited_window: int
    slot: int
    slots: str
    rescues: Rescues | None  # None if the daemon could not see them
    windows: Windows | None  # None in a record of release 1.0.0, as are the next two
    restart: int | None
    pauses: dict[str, int] | None  # by cause
    program: str
    period: int  # 0 for a step that was refused
    span: int
    trial: Trial | None
    collections: Collections | None
    helpers: dict[str, int]  # the time that the threads of each name took from ranks

    def length(self) -> int:
        return sum(self.time.values())


def _number(value: Any, most: int = 1 << 63) -> int:
    if type(value) is not int or not -most <= value <= most:
        raise ValueError(f"{value!r:.40} is no number in range")
    return value


def _optional(value: Any) -> int | None:
    return None if value is None else _number(value)


def _rescues(data: Any) -> Rescues | None:
    if data is None:
        return None
    times = _number(data["time_ns"]), _number(data["held_up_ns"])
    return Rescues(_number(data["count"]), *times, str(data["held_up_by"] or ""))


def _windows(data: Any) -> Windows | None:
    if data is None:
        return None
    numbers = (_number(data[key]) for key in ("count", "time_ns", "longest_ns", "overflowed"))
    return Windows(bool(data["elastic"]), *numbers)


def _trial(data: Any) -> Trial | None:
    if data is None:
        return None
    figures = [data[key] for key in ("value", "low", "high")]
    if figures != [None] * 3 and not 0 < figures[1] <= figures[0] <= figures[2] < 1000:
        raise ValueError("its trial's figures are out of range")
    value, low, high = figures
    counts, stayed_on = (data[key] and str(data[key]) for key in ("counts", "stayed_on"))
    return Trial(
        value,
        low,
        high,
        _number(data["pairs"]),
        _number(data["needed_ns"]),
        bool(data["spoiled"]),
        counts,
        stayed_on,
    )


def _collections(data: Any) -> Collections | None:
    if data is None:
        return None
    numbers = {kind: _number(data[kind]["count"]) for kind in COLLECTIONS}
    times = {kind: _number(data[kind]["time_ns"]) for kind in COLLECTIONS}
    return Collections(_number(data["processes"]), numbers, times)


def _pauses(data: Any) -> dict[str, int] | None:
    return None if data is None else {str(each["cause"]): _number(each["time_ns"]) for each in data}


def _parse(text: bytes) -> Record:
    data = json.loads(text)
    if data["format"] != 1:
        raise ValueError(f"its format is {data['format']!r:.20}, and this release reads 1")
    return Record(
        job=_number(data["job"]),
        step=str(data["step"]),
        node=str(data["node"]),
        node_index=_number(data["node_index"], MOST_NODES),
        node_count=_number(data["node_count"], MOST_NODES),
        node_list=str(data["node_list"] or ""),
        class_name=str(data["class"]),
        start=_number(data["start_ns"]),
        cause=str(data["refusal"] or data["pause_cause"] or ""),
        time={state: _number(data["time"][f"{state}_ns"]) for state in STATES},
        flips=_number(data["flips"]["count"]),
        mean_lateness=_number(data["flips"]["mean_lateness_ns"]),
        max_lateness=_number(data["flips"]["max_lateness_ns"]),
        clock_error=_optional(data["max_clock_error_ns"]),
        switches=_optional(data["context_switches"]),
        migrations=_optional(data["migrations"]),
        waited_favored=_number(data["waited"]["favored_ns"]),
        waited_window=_number(data["waited"]["window_ns"]),
        slot=_number(data["timeline"]["slot_ns"]),
        slots=str(data["timeline"]["slots"]),
        rescues=_rescues(data.get("rescues")),
        windows=_windows(data.get("windows")),
        restart=_optional(data.get("restart")),
        pauses=_pauses(data.get("pauses")),
        program=str(data.get("program") or ""),
        period=_number(data["period_ns"]),
        span=_number(data["span_ns"]),
        trial=_trial(data.get("trial")),
        collections=_collections(data.get("collections")),
        helpers={str(each["name"]): _number(each["time_ns"]) for each in data.get("helpers", ())},
    )


def read(places: Sequence[Path]) -> tuple[list[Record], list[str]]:
    """The records in those folders or files, and a line about each damaged one."""
    records, damaged = [], []
    folders = {place.resolve(): place for place in places if not place.is_file()}
    files = {
        place.resolve(): place for place in places if place.is_file() and NAME.fullmatch(place.name)
    }
    for real, folder in folders.items():
        files |= {
            real / name: folder / name
            for name in sorted(filter(NAME.fullmatch, os.listdir(folder)))
        }
    for path in files.values():
        name = path.name if len(places) == 1 else path
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                records.append(_parse(file.read(MOST_BYTES)))
        except KeyError as error:
            damaged.append(f"{name}: it lacks the field {error}")
        except (OSError, ValueError, TypeError, RecursionError) as error:
            damaged.append(f"{name}: {error}")
    if not records:
        where = f"{places[0]} holds" if len(places) == 1 else f"these {len(places):,} paths hold"
        raise Failure(f"{where} no record" + (f" but {damaged[0]}" if damaged else ""))
    return records, damaged


def runs(everything: Sequence[Record]) -> list[list[Record]]:
    """The records of each run of each step. Those of release 1.0.0 do not name their run."""
    found: list[dict[int, Record]] = []
    latest: dict[tuple[Any, ...], tuple[dict[int, Record], int]] = {}
    for record in sorted(everything, key=lambda record: record.start):
        key = record.job, record.step, record.restart, record.node_list, record.node_count
        run, end = latest.get(key, ({}, 0))
        if (
            not run
            or record.node_index in run
            or (record.restart is None and record.start > end + SAME_RUN_NS)
        ):
            run, end = {}, 0
            found.append(run)
        run[record.node_index] = record
        latest[key] = run, max(end, record.start + record.length())
    ordered = [[run[index] for index in sorted(run)] for run in found]
    return sorted(
        ordered, key=lambda run: (run[0].job, run[0].step != "batch", len(run[0].step), run[0].step)
    )


def _numbers(ranges: str) -> Iterator[str]:
    for first, _, last in (part.partition("-") for part in ranges.split(",")):
        yield from (str(n).zfill(len(first)) for n in range(int(first), int(last or first) + 1))


def _hosts(pattern: str) -> Iterator[str]:
    if match := re.fullmatch(r"([^\[]*)\[(\d+(?:-\d+)?(?:,\d+(?:-\d+)?)*)\](.*)", pattern):
        for number in _numbers(match[2]):
            yield from (match[1] + number + rest for rest in _hosts(match[3]))
    else:
        yield pattern


def expand(node_list: str, count: int) -> list[str]:
    """The names in one of Slurm's lists, such as a[01-04],b7. Those beyond it get their index."""
    patterns = re.findall(r"(?:[^,\[]|\[[^\]]*\])+", node_list)
    names = list(itertools.islice(itertools.chain(*map(_hosts, patterns)), max(count, 0)))
    return names + [f"#{index}" for index in range(len(names), count)]
