"""Reads the records that --cosched=CLASS,report=DIR leaves, one for each node and step."""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from analysis import json_file, trial_record
from analysis.command import Failure, say
from analysis.json_file import amount, text

if TYPE_CHECKING:
    from analysis.noise_record import Noise

NAME = re.compile(r"\d+\.(\d+|batch)\..+\.json")
RANGE = r"\d{1,18}(?:-\d{1,18})?"
MOST_BYTES = 1 << 20
MOST_NODES = 1 << 17
LONGEST_LIST, MOST_RANGES = 16384, 8
DEPTH = 3  # of the folders below the one that is named
SAME_RUN_NS = 60 * 10**9  # Slurm holds a requeued job for two minutes, unless told otherwise
STATES = ("favored", "unfavored", "detached", "out_of_sync", "paused")
DIFFERS = "it differs from another copy of the same record"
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
    cause_of: str  # the name of that pause, if the record has it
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
    trial: trial_record.Trial | None
    collections: Collections | None
    helpers: dict[str, int]  # the time that the threads of each name took from ranks
    exemption: str | None
    watched: bool | None  # None in a record of release 1.1.0 or earlier
    only_waited: bool | None  # likewise
    noise: Noise | None

    def length(self) -> int:
        return sum(self.time.values())

    def identity(self) -> tuple[Any, ...]:
        """What the copies of one record share."""
        return self.job, self.step, self.node, self.node_index, self.restart, self.start

    def suspended(self) -> int:
        return min((self.pauses or {}).get("suspended", 0), self.time["paused"])


def _optional(data: Any, key: str) -> int | None:
    return None if data[key] is None else amount(data, key)


def _rescues(data: Any) -> Rescues | None:
    if data is None:
        return None
    times = amount(data, "time_ns"), amount(data, "held_up_ns")
    return Rescues(amount(data, "count"), *times, text(data, "held_up_by"))


def _windows(data: Any) -> Windows | None:
    if data is None:
        return None
    numbers = (amount(data, key) for key in ("count", "time_ns", "longest_ns", "overflowed"))
    return Windows(bool(data["elastic"]), *numbers)


def _collections(data: Any) -> Collections | None:
    if data is None:
        return None
    numbers = {kind: amount(data[kind], "count") for kind in COLLECTIONS}
    times = {kind: amount(data[kind], "time_ns") for kind in COLLECTIONS}
    return Collections(amount(data, "processes"), numbers, times)


def _pauses(data: Any, time: dict[str, int]) -> dict[str, int] | None:
    """Release 1.1.0 gave no cause for the time without a daemon."""
    if data is None:
        return None
    pauses = {text(each, "cause"): amount(each, "time_ns") for each in data}
    if (rest := time["paused"] + time["out_of_sync"] - sum(pauses.values())) > 0:
        pauses["no daemon"] = pauses.get("no daemon", 0) + rest
    return pauses


def _noise(data: Any) -> Noise | None:
    if data is None:
        return None
    from analysis import noise_record  # which needs numpy

    return noise_record.parse(data)


@functools.lru_cache(maxsize=1)  # a step's records follow each other, and so share one copy
def _node_list(names: str) -> str:
    if len(names) > LONGEST_LIST or any(each.count("[") > MOST_RANGES for each in _patterns(names)):
        raise ValueError("its node_list is beyond any that Slurm makes")
    return names


def of_object(data: Any) -> Record:
    """Raises one of json_file.FAULTS."""
    job = amount(data, "job")
    time = {state: amount(data["time"], f"{state}_ns") for state in STATES}
    return Record(
        job=job,
        step=text(data, "step"),
        node=text(data, "node"),
        node_index=json_file.number(data, "node_index", 0, MOST_NODES),
        node_count=json_file.number(data, "node_count", 0, MOST_NODES),
        node_list=_node_list(text(data, "node_list")),
        class_name=text(data, "class"),
        start=json_file.number(data, "start_ns"),
        cause=text(data, "refusal") or text(data, "pause_cause"),
        cause_of=text(data, "longest_pause") if "longest_pause" in data else "",
        time=time,
        flips=amount(data["flips"], "count"),
        mean_lateness=amount(data["flips"], "mean_lateness_ns"),
        max_lateness=amount(data["flips"], "max_lateness_ns"),
        clock_error=_optional(data, "max_clock_error_ns"),
        switches=_optional(data, "context_switches"),
        migrations=_optional(data, "migrations"),
        waited_favored=amount(data["waited"], "favored_ns"),
        waited_window=amount(data["waited"], "window_ns"),
        slot=amount(data["timeline"], "slot_ns"),
        slots=text(data["timeline"], "slots"),
        rescues=_rescues(data.get("rescues")),
        windows=_windows(data.get("windows")),
        restart=_optional(data, "restart") if "restart" in data else None,
        pauses=_pauses(data.get("pauses"), time),
        program=text(data, "program") if "program" in data else "",
        period=amount(data, "period_ns"),
        span=amount(data, "span_ns"),
        trial=trial_record.parse(data.get("trial")),
        collections=_collections(data.get("collections")),
        helpers={text(each, "name"): amount(each, "time_ns") for each in data.get("helpers", ())},
        exemption=text(data, "exemption") or None if "exemption" in data else None,
        watched=bool(data["watched"]) if "watched" in data else None,
        only_waited=bool(data["only_waited"]) if "only_waited" in data else None,
        noise=_noise(data.get("noise")),
    )


def open_file(path: str | Path) -> BinaryIO:
    """A pipe with a record's name holds nobody up."""
    return open(path, "rb", 4096, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))


def load(path: str | Path) -> Record:
    """Raises OSError, or one of json_file.FAULTS."""
    with open_file(path) as file:
        content = file.read(MOST_BYTES + 1) or b""
    if len(content) > MOST_BYTES:
        raise ValueError(f"it has over {MOST_BYTES >> 20} MiB")
    return of_object(json_file.parse(content))


def find(
    folder: str, depth: int = DEPTH, enters: Callable[[str], bool] = lambda _: True
) -> Iterator[str]:
    """report=runs/%j gives each job a folder."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if NAME.fullmatch(entry.name):
            yield entry.path
        elif depth and entry.name[0] != "." and os.path.isdir(entry):
            if not os.access(entry, os.R_OK | os.X_OK):
                say(f"warning: left out {entry.path}, which you may not read")
            elif enters(entry.path):
                yield from find(entry.path, depth - 1, enters)


def read(places: Sequence[Path]) -> tuple[list[Record], list[str]]:
    """The records in those folders or files, each once, and a line about each damaged one."""
    found: dict[tuple[Any, ...], Record] = {}
    files = {
        os.path.realpath(path): path
        for place in places
        for path in ([place] if place.is_file() else map(Path, find(str(place))))
    }
    damaged = []
    for path in files.values():
        name = path.relative_to(places[0]) if len(places) == 1 and path != places[0] else path
        try:
            record = load(path)
        except OSError as error:
            damaged.append(f"{name}: {error.strerror}")
        except json_file.FAULTS as error:
            if NAME.fullmatch(path.name) or len(places) == 1:  # runs/* may also name a plot
                damaged.append(f"{name}: {json_file.explain(error)}")
        else:
            if found.setdefault(record.identity(), record) != record:
                damaged.append(f"{name}: {DIFFERS}")
    if not found:
        where = f"{places[0]} holds" if len(places) == 1 else f"these {len(places):,} paths hold"
        raise Failure(f"{where} no record" + (f" but {damaged[0]}" if damaged else ""))
    return list(found.values()), damaged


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


def watched(nodes: Sequence[Record]) -> bool:
    """A node that refused the step has no schedule, and may not have known its class."""
    return any(r.watched for r in nodes) and all(r.watched or not r.period for r in nodes)


def _patterns(node_list: str) -> list[str]:
    return re.findall(r"(?:[^,\[]|\[[^\[\]]*\])+", node_list)


def _numbers(ranges: str) -> Iterator[str]:
    for first, _, last in (part.partition("-") for part in ranges.split(",")):
        end = max(int(first), int(last or first))  # an empty range would be searched for ever
        yield from (str(n).zfill(len(first)) for n in range(int(first), end + 1))


def _hosts(pattern: str) -> Iterator[str]:
    if match := re.fullmatch(rf"([^\[]*)\[({RANGE}(?:,{RANGE})*)\](.*)", pattern):
        for number in _numbers(match[2]):
            yield from (match[1] + number + rest for rest in _hosts(match[3]))
    else:
        yield pattern


def expand(node_list: str, count: int) -> list[str]:
    """The names in one of Slurm's lists, such as a[01-04],b7. Those beyond it get their index."""
    names = list(itertools.islice(itertools.chain(*map(_hosts, _patterns(node_list))), count))
    return names + [f"#{index}" for index in range(len(names), count)]
