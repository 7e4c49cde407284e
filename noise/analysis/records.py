"""Reads the records that --cosched=CLASS,report=DIR leaves, one for each node and step."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from analysis.command import Failure

NAME = re.compile(r"\d+\.(\d+|batch)\..+\.json")
MOST_BYTES = 1 << 20
MOST_NODES = 1 << 20
STATES = ("favored", "unfavored", "detached", "out_of_sync", "paused")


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


def _number(value: Any, most: int = 1 << 63) -> int:
    if type(value) is not int or not -most <= value <= most:
        raise ValueError(f"{value!r:.40} is no number in range")
    return value


def _optional(value: Any) -> int | None:
    return None if value is None else _number(value)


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
    )


def read(folder: Path) -> tuple[list[Record], list[str]]:
    """The records, and a line about each file that has a record's name and is none."""
    records, damaged = [], []
    for name in sorted(filter(NAME.fullmatch, os.listdir(folder))):
        try:
            with open(os.open(folder / name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                records.append(_parse(file.read(MOST_BYTES)))
        except KeyError as error:
            damaged.append(f"{name}: it lacks the field {error}")
        except (OSError, ValueError, TypeError, RecursionError) as error:
            damaged.append(f"{name}: {error}")
    if not records:
        raise Failure(f"{folder} holds no record" + (f" but {damaged[0]}" if damaged else ""))
    return records, damaged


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
