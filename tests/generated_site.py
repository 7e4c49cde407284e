"""Makes the records of a site that never was, in a folder for each day.

Its 2,048 nodes have twelve causes of noise, and on three of them a health check runs wild until it
is mended. A fifth of the jobs have a class, and half of those a trial.
"""

from __future__ import annotations

import datetime
import functools
import json
import random
from pathlib import Path
from typing import Any

import numpy as np

import generated
from generated import MS, SECOND, US, Profile, Source

FIRST_DAY, DAYS, MENDED_AFTER_DAYS = datetime.date(2026, 6, 1), 30, 22
NODES, RANKS, SICK = 2048, 64, (217, 803, 1388)
VARIANTS = 8  # of a node's stalls; nodes of one variant stall together
MINUTES = 20
LENGTH = MINUTES * 60 * SECOND
START = int(datetime.datetime(2026, 6, 1, tzinfo=datetime.timezone.utc).timestamp()) * SECOND
# Each program's sizes, and its speed-up under the class for each doubling of its nodes.
PROGRAMS = {
    "lmp": ((4, 16, 64), 0.008),
    "wrf.exe": ((8, 32), 0.005),
    "gmx_mpi": ((1, 2, 4), 0.0),
    "train.py": ((2, 8), -0.006),
    "blastn": ((1,), 0.0),
    "vasp_std": ((1, 2), 0.0),
}
# The kind, the stalls of a minute, and their length.
CAUSES = {
    "telegraf.service": ("service", 6, 4 * MS),
    "slurmd.service": ("service", 2, 2 * MS),
    "sssd.service": ("service", 2, MS),
    "chronyd.service": ("service", 2, 200 * US),
    "rsyslog.service": ("service", 2, 300 * US),
    "kworker": ("kernel-thread", 12, 300 * US),
    "ksoftirqd": ("kernel-thread", 4, 100 * US),
    "mlx5_comp": ("interrupt", 200, 8 * US),
    "nvme0q": ("interrupt", 40, 5 * US),
    "minor or unnamed causes": ("unknown", 4, 80 * US),
}


@functools.cache
def _noise(sick: bool, favored: bool, profiled: bool, variant: int) -> dict[str, Any]:
    draw = np.random.default_rng(variant)
    causes = {
        **CAUSES,
        "node-health.sh": ("script", 30, 400 * MS) if sick else ("script", 1, 9 * MS),
    }
    sources = [
        Source(
            name,
            draw.integers(LENGTH, size=stalls * MINUTES),
            length // (20 if favored and kind != "interrupt" else 1),
            draw.integers(RANKS, size=stalls * MINUTES),
            kind,
        )
        for name, (kind, stalls, length) in causes.items()
    ]
    ticks = Source("timer tick", np.arange(0, SECOND, 4 * MS), 2 * US, kind="tick")
    profile = (
        Profile(draw.uniform(0.75, 0.8, RANKS).tolist(), [2 * MS] * 22_000 * MINUTES)
        if profiled
        else None
    )
    sources.append(generated.on_all(RANKS, ticks))
    noise = generated.noise(sources, LENGTH, RANKS, profile, start=START)
    for key in (
        "taken_ns",
        "least_ns",
        "briefs",
        "brief_ns",
    ):  # a second's ticks, for the whole step
        more = noise["causes"][-1][key] * (LENGTH // SECOND - 1)
        noise["causes"][-1][key] += more
        if key in noise:
            noise[key] += more
    return noise


@functools.lru_cache(maxsize=2 * VARIANTS)
def _noise_from(start: int, *kind: int) -> tuple[dict[str, Any], str]:
    """The same stalls in a later step, also as JSON."""
    noise, later = _noise(*kind), start - START
    spells = "first_spell_ns", "last_spell_ns"
    seconds = [second + later // SECOND for second in noise["sample"]["seconds"]]
    moved = {
        **noise,
        "causes": [
            {**cause, **{key: cause[key] and cause[key] + later for key in spells}}
            for cause in noise["causes"]
        ],
        "timeline": {**noise["timeline"], "start_ns": start},
        "sample": {**noise["sample"], "seconds": seconds},
        "profile": noise["profile"] and {**noise["profile"], "start_ns": start},
    }
    return moved, json.dumps(moved)


def trial(value: float, margin: float = 0.012) -> dict[str, Any]:
    figures = {"value": value, "low": value - margin, "high": value + margin}
    facts = {"pairs": 20, "block_ns": SECOND, "needed_ns": 0, "spoiled": False}
    return {**figures, **facts, "counts": "collectives", "stayed_on": None}


def favored(length: int, held_up: int = 0) -> dict[str, Any]:
    """The fields in which a step under class90 differs from a watched one."""
    spans = {"favored_ns": length * 9 // 10, "unfavored_ns": length // 10}
    return {
        "class": "class90",
        "watched": False,
        "span_ns": 900 * MS,
        "time": {**generated.RELEASED["time"], **spans},
        "rescues": {"count": 0, "time_ns": 0, "held_up_ns": held_up, "held_up_by": "mmfsd"},
    }


def _step(draw: random.Random) -> dict[str, Any]:
    program = draw.choice(list(PROGRAMS))
    sizes, gain = PROGRAMS[program]
    count = draw.choice(sizes)
    step = {"program": program, "node_count": count}
    if draw.random() < 0.2:
        step |= favored(LENGTH, LENGTH // 20 * (program == "train.py" and draw.random() < 0.1))
        if draw.random() < 0.5:
            step["trial"] = trial(1 + gain * (count.bit_length() - 1) + draw.gauss(0, 0.005))
    return step


def write(folder: Path, records: int) -> None:
    draw, job, written = random.Random(1), 1000, 0
    while written < records:
        job, step = job + 1, _step(draw)
        count = step["node_count"] = min(step["node_count"], records - written)
        first, day = draw.randrange(NODES - count), written * DAYS // records
        start = START + written * DAYS * 86400 // records * SECOND
        profiled = draw.random() < 0.01
        step |= {"job": job, "node_list": f"n[{first}-{first + count - 1}]"}
        its = folder / str(FIRST_DAY + datetime.timedelta(day))
        its.mkdir(parents=True, exist_ok=True)
        for index, node in enumerate(range(first, first + count)):
            sick = node in SICK and day < MENDED_AFTER_DAYS
            noise, text = _noise_from(
                start, sick, "class" in step, profiled, draw.randrange(VARIANTS)
            )
            record = {**generated.record(noise, index), **step, "node": f"n{node}"}
            rest = json.dumps({**record, "noise": 0})[1:].replace('"noise": 0', f'"noise": {text}')
            content = generated.summary_line(record, len(rest)) + rest
            (its / f"{job}.0.n{node}.json").write_text(content)
        written += count
