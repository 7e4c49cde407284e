"""Turns a stored profile into the supersteps that the simulator repeats."""

from __future__ import annotations

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from analysis import json_file
from analysis.command import Failure
from analysis.engine import BROADCAST, GLOBAL, NEIGHBOURS, Superstep
from analysis.json_file import number, real, text
from analysis.quantity import LONGEST_NS

SAMPLE = 1000
MOST_KINDS = 2000
SMALL_BYTES, MOST_BYTES = 1 << 20, 64 << 20
ONE_WAY = ("bcast", "reduce", "gather", "gatherv", "scatter", "scatterv", "scan", "exscan")


def _pattern(call: str) -> int:
    """A non-blocking, persistent or large-count collective has that of its plain form."""
    plain = re.sub(r"^I|(_init)?(_c)?$", "", call).lower()
    return BROADCAST if plain in ONE_WAY else NEIGHBOURS if plain.startswith("neighbor") else GLOBAL


def _total(profile: Any, key: str) -> int:
    return sum(number(rank, key) for rank in profile["ranks"])


def _left_out(profile: Any) -> list[str]:
    ranks = profile["ranks"]
    total = _total(profile, "computing_ns") + _total(profile, "waiting_ns") or 1
    waiting = _total(profile, "waiting_ns") / total
    notes = [
        f"The profile's ranks waited in MPI for {waiting:.0%} of their time. That is left out, and "
        "may absorb noise."
    ]
    if not all("io_ns" in rank for rank in ranks):
        return [
            *notes,
            "This profile counts I/O as computing, in which a class gains less than is predicted.",
        ]
    io = _total(profile, "io_ns") / total
    return [
        *notes,
        f"They were in I/O, or asleep, for {io:.0%}. That is simulated as computing, but a "
        "class gains nothing there.",
    ]


def _load(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(SMALL_BYTES)
        # Parsing takes thirty times a file's size, so a large one must first look like a profile.
        if len(content) == SMALL_BYTES and not re.search(rb'"(grains|computing_ns)"', content):
            raise ValueError("it lacks the field 'grains'")
        content += file.read(MOST_BYTES)
    if len(content) > MOST_BYTES:
        raise ValueError(f"it has over {MOST_BYTES >> 20} MiB")
    return json_file.parse(content)


def _steps(profile: dict[str, Any]) -> list[Superstep]:
    kinds = [
        (
            _pattern(text(call, "name")),
            real(grain, "mean_ns", 0, LONGEST_NS),
            number(grain, "count"),
        )
        for call in profile["calls"]
        for grain in call["grains"]
    ]
    if not profile["ranks"] or len(kinds) > MOST_KINDS:
        raise ValueError(f"it needs a rank, and at most {MOST_KINDS:,} grains")
    exchanges = sum(number(call, "count") for call in profile["calls"] if not call["grains"])
    if exchanges and not kinds:
        return [Superstep(NEIGHBOURS, max(1.0, _total(profile, "computing_ns") / exchanges))]
    return in_shares(kinds, sum(count for _, _, count in kinds) / len(profile["ranks"]))


def in_shares(kinds: Sequence[tuple[int, float, float]], of_a_rank: float) -> list[Superstep]:
    """KINDS has a pattern, a grain and a count for each, and a rank made so many collectives."""
    # A rare kind gets one place, with its grain cut so that it keeps its share of the time.
    steps, total = [], sum(count for _, _, count in kinds)
    for pattern, grain, count in kinds if total else ():
        share = count / total * min(SAMPLE, of_a_rank)
        places = max(1, round(share))
        steps += [Superstep(pattern, max(1.0, grain * share / places))] * places
    return steps


def shuffled(steps: list[Superstep]) -> tuple[Superstep, ...]:
    random.Random(0).shuffle(steps)
    return tuple(steps)


def supersteps(path: Path, notes: list[str]) -> tuple[Superstep, ...]:
    """The collectives in their shares and with their grains, in a random but fixed order."""
    try:
        profile = _load(path)
        steps = _steps(profile)
        notes += _left_out(profile)
    except json_file.FAULTS as error:
        cause = json_file.explain(error)
        raise Failure(
            f"{path}: this is not a file that cosched profile has written: {cause}"
        ) from None
    if not steps:
        raise Failure(f"{path}: the program did not communicate, so it has no grain")
    return shuffled(steps)
