"""Makes a node's record from given stalls, by the rules of spank_cosched(8), NOISE IN A RECORD."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

Integers = npt.NDArray[np.int64]

US, MS, SECOND = 10**3, 10**6, 10**9
START = 1_800_000_000 * SECOND + 300 * MS
TIMED, MOST_TIMED = 50 * US, 512
SLOTS, LONGEST, SECONDS, STALLS, GRAINS = 128, 64, 64, 4096, 12
SUMMED = ["kind", "name", "taken_ns", "least_ns", "stalled_ns", "brief_ns", "briefs", "realtime_ns"]
RELEASED = json.loads((Path(__file__).parent / "unit/record-1.json").read_text())


class Source(NamedTuple):
    """A cause on one node. A rank is in one stall at a time, so stalls should not overlap there."""

    name: str
    at: npt.ArrayLike  # ns after the step's start
    length: npt.ArrayLike  # ns; one for all stalls, or one each, as with the next
    rank: npt.ArrayLike = 0  # an index on the node
    kind: str = "service"
    programs: Sequence[str] = ()
    realtime: bool = False


class Profile(NamedTuple):
    computing: Sequence[float]  # by rank, the share of its time outside MPI's waits
    grains: npt.ArrayLike  # the stretches between the collectives of the busiest rank, in ns
    waits: int | None = None  # by default, one for each collective


def on_all(ranks: int, source: Source) -> Source:
    """Each stall strikes all ranks at once, as the tick does."""
    at, length = np.broadcast_arrays(source.at, source.length)
    rank = np.tile(np.arange(ranks), len(at))
    return source._replace(at=at.repeat(ranks), length=length.repeat(ranks), rank=rank)


def stalls_of(sources: Sequence[Source]) -> Integers:
    """The rows start, length, cause and rank."""
    parts = [np.broadcast_arrays(s.at, s.length, i, s.rank) for i, s in enumerate(sources)]
    return np.hstack([np.zeros((4, 0)), *map(np.array, parts)]).astype(np.int64)


def _cut(stalls: Integers, end: int) -> Integers:
    """At each whole second, and at the step's end."""
    parts = [stalls[:, :0]]
    while (stalls := stalls[:, (stalls[1] > 0) & (stalls[0] < end)]).size:
        head = stalls.copy()
        head[1] = np.minimum(head[1], np.minimum(SECOND - head[0] % SECOND, end - head[0]))
        parts.append(head)
        stalls[0] += head[1]
        stalls[1] -= head[1]
    return np.hstack(parts)


def _merged(stalls: Integers) -> Integers:
    """Those of one second, cause and rank that overlap become one."""
    if not stalls.size:
        return stalls
    at, length, cause, rank = stalls = stalls[:, np.lexsort(stalls[[0, 3, 2]])]
    apart = np.diff([at // SECOND, cause, rank], prepend=-2).any(0)
    starts = at % SECOND + 2 * SECOND * apart.cumsum()
    ends = np.maximum.accumulate(starts + length)
    firsts = np.flatnonzero(np.r_[True, starts[1:] > ends[:-1]])
    merged: Integers = stalls[:, firsts]
    merged[1] = np.maximum.reduceat(ends, firsts) - starts[firsts]
    return merged[:, np.argsort(merged[0], kind="stable")]


def _without(stalls: Integers, *rows: int) -> Integers:
    stalls = stalls.copy()
    stalls[list(rows)] = -1
    return _merged(stalls)


def _words(stalls: Integers, start: int) -> str:
    at, length, cause, rank = stalls
    return " ".join(map(str, np.array([(at - start) // US, length // US, cause, rank]).T.flat))


def _sums(stalls: Integers, timed: npt.NDArray[np.bool_], ranks: int) -> dict[str, int]:
    seconds = np.unique(stalls[0] // SECOND, return_inverse=True)[1]
    by_rank = np.zeros((seconds.max(initial=0) + 1, ranks), np.int64)
    np.add.at(by_rank, (seconds, stalls[3]), stalls[1])
    return {
        "taken_ns": int(by_rank.sum()),
        "least_ns": int(by_rank.min(1).sum()),
        "stalled_ns": int(_without(stalls[:, timed], 2, 3)[1].sum()),
    }


def _cause(source: Source, its: Integers, timed: npt.NDArray[np.bool_], ranks: int) -> Any:
    sums = _sums(its, timed, ranks)
    seconds, index = np.unique(its[0] // SECOND, return_inverse=True)
    active = seconds[np.bincount(index, its[1]) >= MS]
    spells = (active[np.diff(active, prepend=-2) > 1] * SECOND).tolist()
    return {
        "name": source.name,
        "kind": source.kind,
        "unit": source.name if source.kind == "service" else None,
        **sums,
        "stalls": _without(its[:, timed], 3).shape[1],
        "briefs": int((~timed).sum()) * (source.kind != "steal"),
        "brief_ns": int(its[1, ~timed].sum()),
        "realtime_ns": sums["taken_ns"] * source.realtime,
        "spells": len(spells),
        "spells_ns": len(active) * SECOND,
        "first_spell_ns": min(spells, default=0),
        "last_spell_ns": max(spells, default=0),
        "programs": [
            {"name": name, "time_ns": sums["taken_ns"] >> place}
            for place, name in enumerate(source.programs, 1)
        ],
    }


def _timeline(timed: Integers, brief: Integers, ranks: int, start: int, length: int) -> Any:
    slot = SECOND
    while slot * SLOTS < length:
        slot *= 2
    count = -(-length // slot)

    def lost(timed: Integers, brief: Integers) -> npt.NDArray[np.float64]:
        parts = (_without(timed, 2, 3), 1), (brief, ranks)
        return np.add(*(np.bincount((s[0] - start) // slot, s[1] / n, count) for s, n in parts))

    causes = range(max(timed[2].max(initial=0), brief[2].max(initial=0)) + 1)
    chief = np.argmax([lost(timed[:, timed[2] == c], brief[:, brief[2] == c]) for c in causes], 0)
    lost_us = (lost(timed, brief) // US).astype(int)
    return {
        "start_ns": start,
        "slot_ns": slot,
        "lost_us": lost_us.tolist(),
        "causes": np.where(lost_us, chief, -1).tolist(),
    }


def draw(second: int) -> bytes:
    """Any hash serves, since only the nodes need to agree on it."""
    return hashlib.sha256(b"%d" % second).digest()


def _sample(kept: Integers, start: int, end: int) -> Any:
    chosen: dict[int, str] = {}
    room = STALLS
    for second in sorted(range(start // SECOND, -(-end // SECOND)), key=draw)[:SECONDS]:
        first, last = np.searchsorted(kept[0], [second * SECOND, (second + 1) * SECOND])
        if (room := room - (last - first)) < 0:
            break
        chosen[second] = _words(kept[:, first:last], second * SECOND)
    return {"seconds": sorted(chosen), "stalls": [chosen[second] for second in sorted(chosen)]}


def _profile(profile: Profile, stalls: Integers, first_rank: int, start: int, length: int) -> Any:
    grains = np.asarray(profile.grains)
    group = np.searchsorted(4 ** np.arange(1, GRAINS) * US, grains, side="right")
    taken = np.bincount(stalls[3], stalls[1], len(profile.computing)) / length
    return {
        "start_ns": start,
        "time_ns": length,
        "waits": len(grains) if profile.waits is None else profile.waits,
        "grains": [
            {"count": int((group == each).sum()), "time_ns": int(grains[group == each].sum())}
            for each in np.unique(group)
        ],
        "ranks": [
            [first_rank + index, round(float(computing), 6), round(float(taken[index]), 6)]
            for index, computing in enumerate(profile.computing)
        ],
    }


def noise(
    sources: Sequence[Source],
    length: int,
    ranks: int = 1,
    profile: Profile | None = None,
    first_rank: int = 0,
    start: int = START,
) -> dict[str, Any]:
    """The field "noise" of a step that ran for LENGTH. A source of kind tick gives its rhythm."""
    stalls = stalls_of(sources)
    stalls[0] += start
    stalls = _cut(stalls, start + length)
    stalls = stalls[:, np.lexsort((-stalls[1], stalls[0] // SECOND))]
    stolen = np.isin(stalls[2], [i for i, each in enumerate(sources) if each.kind == "steal"])
    long, seconds = (stalls[1] >= TIMED) & ~stolen, stalls[0] // SECOND
    before = long.cumsum() - long
    timed = long & (before - before[np.searchsorted(seconds, seconds)] < MOST_TIMED)
    kept = _merged(stalls[:, timed]) if profile else _without(stalls[:, timed], 3)

    tick = {"period_ns": 4 * MS, "phase_ns": 0}
    for ticks in (np.unique(source.at) for source in sources if source.kind == "tick"):
        period = int(np.median(np.diff(ticks)))
        tick = {"period_ns": period, "phase_ns": (start + int(ticks[0])) % period}
    return {
        "seen_ns": length,
        "ranks_ns": length * ranks,
        "asleep_ns": 0,
        "unsynchronized_ns": 0,
        **_sums(stalls, timed, ranks),
        "causes": [
            _cause(source, stalls[:, stalls[2] == index], timed[stalls[2] == index], ranks)
            for index, source in enumerate(sources)
        ],
        "tick": tick,
        "timeline": _timeline(stalls[:, timed], stalls[:, ~timed], ranks, start, length),
        "longest": _words(kept[:, np.argsort(-kept[1], kind="stable")[:LONGEST]], start),
        "sample": _sample(kept, start, start + length),
        "profile": profile and _profile(profile, stalls, first_rank, start, length),
    }


def record(noise: dict[str, Any], index: int = 0, count: int = 1, **changes: Any) -> dict[str, Any]:
    """The record of a watched step on the node of that index, among n1 to nCOUNT."""
    length = noise["seen_ns"]
    return {
        **RELEASED,
        "node": f"n{index + 1}",
        "node_index": index,
        "node_count": count,
        "node_list": f"n[1-{count}]",
        "restart": 0,
        "program": "app",
        "class": "watch",
        "period_ns": SECOND,
        "span_ns": 0,
        "start_ns": noise["timeline"]["start_ns"],
        "time": {**dict.fromkeys(RELEASED["time"], 0), "unfavored_ns": length},
        "flips": dict.fromkeys(RELEASED["flips"], 0),
        "timeline": {"slot_ns": -(-length // SLOTS), "slots": "s" * SLOTS},
        "pauses": [],
        "exemption": None,
        "watched": True,
        "noise": noise,
        **changes,
    }


def summary_line(record: dict[str, Any], rest_bytes: int) -> str:
    """What cosched/record/dump.c puts first."""
    summary = {key: value for key, value in record.items() if key != "noise"}
    summary["sums"] = None
    if noise := record.get("noise"):
        bulky = "timeline", "longest", "sample", "profile"
        summary["sums"] = {
            **{key: value for key, value in noise.items() if key not in bulky},
            "causes": {key: [cause[key] for cause in noise["causes"]] for key in SUMMED},
            "profiled": bool(noise["profile"]),
        }
    if trial := record.get("trial"):
        summary["trial"] = {key: value for key, value in trial.items() if key != "blocks"}
    summary["rest_bytes"] = rest_bytes
    return f'{{"summary":{json.dumps(summary, separators=(",", ":"))},\n'


def with_summary(record: dict[str, Any]) -> str:
    rest = json.dumps(record)[1:]
    return summary_line(record, len(rest)) + rest


def save(folder: Path, record: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    name = f"{record['job']}.{record['step']}.n{record['node_index'] + 1}.json"
    (folder / name).write_text(json.dumps(record))


def save_step(folder: Path, nodes: Sequence[dict[str, Any]], **changes: Any) -> None:
    """A record for each node's noise."""
    for index, each in enumerate(nodes):
        save(folder, record(each, index, len(nodes), **changes))
