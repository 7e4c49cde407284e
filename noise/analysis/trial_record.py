"""Reads the `trial` object of a step's record."""

from __future__ import annotations

from typing import Any, NamedTuple

from analysis import json_file
from analysis.json_file import amount, text

MOST_BLOCKS = 1024


class Block(NamedTuple):
    start: int
    length: int
    has_class: bool
    rate: float  # of progress, in a second
    counts: bool
    aside: bool


class Trial(NamedTuple):
    value: float | None  # None, as are the next two, if the node can claim nothing
    low: float | None
    high: float | None
    pairs: int
    needed: int
    spoiled: bool
    counts: str | None
    stayed_on: str | None
    origin: int  # 0 in a record of release 1.1.0, as are the next three
    class_blocks: int
    aside: int  # of those blocks, as is the next
    lost: int
    cause: str
    blocks: tuple[Block, ...]


def _block(data: Any) -> Block:
    times = amount(data, "start_ns"), amount(data, "length_ns")
    rate = json_file.real(data, "rate", 0, 1e38)
    return Block(*times, bool(data["class"]), rate, bool(data["counts"]), bool(data["aside"]))


def parse(data: Any) -> Trial | None:
    if data is None:
        return None
    value = low = high = None
    if any(data[key] is not None for key in ("value", "low", "high")):
        low = json_file.real(data, "low", 1e-6, 1000)
        value = json_file.real(data, "value", low, 1000)
        high = json_file.real(data, "high", value, 1000)
    counts, stayed_on = (text(data, key) or None for key in ("counts", "stayed_on"))
    origin, class_blocks, aside, lost = (
        amount(data, key) if key in data else 0
        for key in ("origin_ns", "class_blocks", "aside_blocks", "lost_blocks")
    )
    return Trial(
        value,
        low,
        high,
        amount(data, "pairs"),
        amount(data, "needed_ns"),
        bool(data["spoiled"]),
        counts,
        stayed_on,
        origin,
        class_blocks,
        aside,
        lost,
        text(data, "cause") if "cause" in data else "",
        tuple(map(_block, data.get("blocks", [])[:MOST_BLOCKS])),
    )
