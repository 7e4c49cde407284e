"""Turns a stored profile into the supersteps that the simulator repeats."""

from __future__ import annotations

import json
import random
from pathlib import Path
from typing import Any

from analysis.command import Failure
from analysis.engine import BROADCAST, GLOBAL, NEIGHBOURS, Superstep

SAMPLE = 1000
ONE_WAY = ("Bcast", "Reduce", "Gather", "Gatherv", "Scatter", "Scatterv", "Scan", "Exscan")


def _pattern(call: str) -> int:
    return BROADCAST if call in ONE_WAY else NEIGHBOURS if call.startswith("Neighbor") else GLOBAL


def _left_out(profile: Any) -> list[str]:
    ranks = profile["ranks"]
    total = sum(rank["computing_ns"] + rank["waiting_ns"] for rank in ranks) or 1
    waiting = sum(rank["waiting_ns"] for rank in ranks) / total
    notes = [
        f"The profile's ranks waited in MPI for {waiting:.0%} of their time. That is left out, and "
        "may absorb noise."
    ]
    if not all("io_ns" in rank for rank in ranks):
        return [
            *notes,
            "This profile counts I/O as computing, in which a class gains less than is predicted.",
        ]
    io = sum(rank["io_ns"] for rank in ranks) / total
    return [
        *notes,
        f"They were in I/O, or asleep, for {io:.0%}. That is simulated as computing, but a "
        "class gains nothing there.",
    ]


def supersteps(path: Path, notes: list[str]) -> tuple[Superstep, ...]:
    """The collectives in their shares and with their grains, in a random but fixed order."""
    try:
        profile = json.loads(path.read_bytes())
        if profile["format"] != 1:
            raise Failure(f"{path}: this format needs a later release of cosched")
        kinds = [
            (Superstep(_pattern(call["name"]), max(1.0, grain["mean_ns"])), float(grain["count"]))
            for call in profile["calls"]
            for grain in call["grains"]
        ]
        notes += _left_out(profile)
        computing = sum(rank["computing_ns"] for rank in profile["ranks"])
        exchanges = sum(call["count"] for call in profile["calls"] if not call["grains"])
        if exchanges and not kinds:
            return (Superstep(NEIGHBOURS, max(1.0, computing / exchanges)),)
        total = sum(count for _, count in kinds)
        if not total > 0:
            raise Failure(f"{path}: the program did not communicate, so it has no grain")
        # A rare kind gets one place, with its grain cut so that it keeps its share of the time.
        steps = []
        for step, count in kinds:
            share = count / total * min(SAMPLE, total / len(profile["ranks"]))
            places = max(1, round(share))
            steps += [step._replace(grain=max(1.0, step.grain * share / places))] * places
    except json.JSONDecodeError as error:
        raise Failure(f"{path}:{error.lineno}: this is not JSON: {error.msg}") from None
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError):
        raise Failure(f"{path}: this is not a file that cosched profile has written") from None
    random.Random(0).shuffle(steps)
    return tuple(steps)
