"""The noise that a job makes itself: Python's collections, and its helper threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from analysis.quantity import show_time
from analysis.records import COLLECTIONS, Record

MOST_HELPERS = 5
NOTICEABLE = 1e-4  # of a node's time


def of_step(nodes: Sequence[Record]) -> dict[str, Any]:
    """Collections are summed over all processes. A helper's time is that on a node, in the mean."""
    taken: Counter[str] = Counter()
    for record in nodes:
        taken.update(record.helpers)
    seen = [record.collections for record in nodes if record.collections]
    kinds = {
        kind: {
            "count": sum(each.numbers[kind] for each in seen),
            "time_ns": sum(each.times[kind] for each in seen),
        }
        for kind in COLLECTIONS
    }
    return {
        "collections": {"processes": sum(e.processes for e in seen), **kinds} if seen else None,
        "helpers": [
            {"name": name, "time_ns": ns // len(nodes)} for name, ns in taken.most_common()
        ],
    }


def describe(step: dict[str, Any]) -> list[str]:
    lines = []
    if collections := step["collections"]:
        words = {"aligned": "aligned", "forced": "that could not wait", "other": "others"}
        kinds = ", ".join(
            f"{collections[kind]['count']:,} {word} ({show_time(collections[kind]['time_ns'])})"
            for kind, word in words.items()
        )
        processes = f"{collections['processes']:,} process{'es' * (collections['processes'] != 1)}"
        lines.append(f"  Python's full collections, in {processes}: {kinds}")
    if helpers := [
        f"{each['name']} ({show_time(each['time_ns'])})"
        for each in step["helpers"][:MOST_HELPERS]
        if each["time_ns"] >= NOTICEABLE * step["elapsed_ns"]
    ]:
        lines.append(f"  Helper threads took from a node's ranks: {', '.join(helpers)}")
    return lines
