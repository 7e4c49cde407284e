"""Where one node's time went, by what really happened and not by the nominal schedule."""

from __future__ import annotations

from analysis.records import Record

PARTS = (
    "favored",
    "watched",
    "trial",
    "detached",
    "windows",
    "rescues",
    "held_up",
    "warm_up",
    "paused",
    "suspended",
)
LOSSES = ("windows", "rescues", "held_up", "paused")

# A program may make many threads and processes for a moment when it starts.
SETTLING_NS = 1_500_000_000


def running(record: Record) -> int:
    """The time by which a node is judged, and never 0. A suspended step has nothing to lose."""
    return record.length() - record.suspended() or 1


def of_node(record: Record) -> dict[str, int]:
    """The parts add up to the step's length."""
    pauses, time = record.pauses or {}, record.time
    suspended = record.suspended()
    out = time["paused"] + time["out_of_sync"] - suspended
    trial = min(pauses.get("trial", 0), out)
    settling = min(pauses.get("many births", 0), SETTLING_NS)
    left = time["favored"] + time["unfavored"]
    # A node that never got to its schedule has warmed up for nothing.
    warm_up = min(pauses.get("warm-up", 0) + settling, out - trial) if left else 0

    parts = {
        "trial": trial,
        "detached": time["detached"],
        "warm_up": warm_up,
        "paused": out - trial - warm_up,
        "suspended": suspended,
    }
    # These can overlap, and then the worst counts in full.
    taken = {
        "watched": left if record.watched else 0,
        "held_up": record.rescues.held_up if record.rescues else 0,
        "rescues": record.rescues.time if record.rescues else 0,
        "windows": record.windows.time
        if record.windows and record.windows.elastic
        else time["unfavored"],
    }
    for name, its in taken.items():
        parts[name] = max(0, min(its, left))
        left -= parts[name]
    return {name: parts.get(name, left) for name in PARTS}


def share(record: Record, *names: str) -> float:
    parts = of_node(record)
    return sum(parts[name] for name in names) / (record.length() or 1)
