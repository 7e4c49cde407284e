"""Where one node's time went, by what really happened and not by the nominal schedule."""

from __future__ import annotations

from analysis.records import Record

PARTS = ("favored", "trial", "detached", "windows", "rescues", "held_up", "warm_up", "paused")
LOSSES = ("windows", "rescues", "held_up", "paused")

# Threads that all spin for a moment when a program starts, as those of OpenBLAS do.
SETTLING_NS = 1_500_000_000


def of_node(record: Record) -> dict[str, int]:
    """The parts add up to the step's length."""
    pauses, time = record.pauses or {}, record.time
    out = time["paused"] + time["out_of_sync"]
    trial = min(pauses.get("trial", 0), out)
    settling = min(pauses.get("crowding", 0) + pauses.get("many births", 0), SETTLING_NS)
    left = time["favored"] + time["unfavored"]
    # A node that never got to its schedule has warmed up for nothing.
    warm_up = min(pauses.get("warm-up", 0) + settling, out - trial) if left else 0

    parts = {
        "trial": trial,
        "detached": time["detached"],
        "warm_up": warm_up,
        "paused": out - trial - warm_up,
    }
    taken = {
        "windows": record.windows.time
        if record.windows and record.windows.elastic
        else time["unfavored"],
        "rescues": record.rescues.time if record.rescues else 0,
        "held_up": record.rescues.held_up if record.rescues else 0,
    }
    for name, its in taken.items():
        parts[name] = max(0, min(its, left))
        left -= parts[name]
    return {name: parts.get(name, left) for name in PARTS}


def share(record: Record, *names: str) -> float:
    parts = of_node(record)
    return sum(parts[name] for name in names) / (record.length() or 1)
