"""cosched report on a whole machine's watched step, from generated records."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import generated
from bench import jobs
from bench.estimate import exact, ratio
from bench.table import Row
from generated import MS, SECOND, US, Profile, Source
from lab import Lab

NODES, FEWER_NODES, RANKS, CAUSES = 2000, 500, 128, 32
ROUNDS = 4
HOUR = 3600 * SECOND
STALLS_A_SECOND = generated.STALLS // generated.SECONDS


def _one_node(profiled: bool, draw: np.random.Generator) -> dict[str, Any]:
    """Every list of it is full: the causes, their programs, the longest stalls and the sample."""
    at = np.sort(draw.integers(SECOND, size=(3600, STALLS_A_SECOND))).T + np.arange(0, HOUR, SECOND)
    at -= generated.START % SECOND
    programs = ["python3", "ps", "ls", "grep"]
    sources = [
        Source(
            f"daemon-{index}.service",
            starts[starts >= 0],
            60 * US + draw.lognormal(np.log(100 * US), 1, (starts >= 0).sum()).astype(int),
            draw.integers(RANKS, size=(starts >= 0).sum()),
            programs=programs,
        )
        for index, starts in enumerate(map(np.ravel, np.array_split(at, CAUSES - 1)))
    ]
    ticks = Source("tick", np.arange(0, SECOND, 4 * MS), 3 * US, kind="tick")
    grains = draw.lognormal(np.log(MS), 1, 1_700_000)
    profile = Profile(draw.uniform(0.7, 0.8, RANKS).tolist(), grains) if profiled else None
    noise = generated.noise([*sources, generated.on_all(RANKS, ticks)], HOUR, RANKS, profile)
    for key in ("taken_ns", "least_ns", "briefs", "brief_ns"):  # a second's ticks, for the hour
        noise["causes"][-1][key] *= 3600
    return noise


def _moved(stalls: str, by_us: int) -> str:
    """Each stays in its second."""
    rows = np.array(stalls.split(), np.int64).reshape(-1, 4)
    into = rows[:, 0] % 10**6
    rows[:, 0] += (into + by_us) % (10**6 - rows[:, 1]) - into
    return " ".join(map(str, rows.ravel().tolist()))


def write(folder: Path, nodes: int, profiled: bool) -> None:
    """The nodes are alike but for the instants of their stalls and ticks, so they stall in turn."""
    draw = np.random.default_rng(1)
    noise = _one_node(profiled, draw)
    for index in range(nodes):
        by_us = int(draw.integers(10**6))
        stalls = [_moved(each, by_us) for each in noise["sample"]["stalls"]]
        its = {
            **noise,
            "tick": {**noise["tick"], "phase_ns": by_us * US % noise["tick"]["period_ns"]},
            "longest": _moved(noise["longest"], by_us),
            "sample": {**noise["sample"], "stalls": stalls},
        }
        generated.save(folder, generated.record(its, index, nodes))


def whole_machine(lab: Lab) -> Iterator[Row]:
    """cosched report on an hour of 2,000 nodes of 128 ranks, without and with a profile"""
    for name, profiled in (("bounds", False), ("profile", True)):
        folders = {f"{name}-{nodes}": nodes for nodes in (FEWER_NODES, NODES)}
        for folder, nodes in folders.items():
            write(lab.shared / folder, nodes, profiled)
        rounds = [
            [jobs.resources(lab, f"cosched report {folder}") for folder in folders]
            for _ in range(ROUNDS)
        ]
        for index, (what, unit, most) in enumerate([("Time", "s", 20), ("Memory", "MiB", 1024)]):
            fewer, all_nodes = ([used[index] for used in each] for each in zip(*rounds))
            yield Row(f"{what}, {name}", exact(max(all_nodes)), unit, at_most=most)
            measure = f"{what} / that for {FEWER_NODES} nodes, {name}"
            yield Row(measure, ratio(all_nodes, fewer), "×", at_most=NODES / FEWER_NODES)
