"""The simulator and the replay without the command, for choices that users do not have."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from analysis import engine, formats, replay, sources
from analysis.classes import Class
from analysis.series import Series
from bench.estimate import Estimate
from lab import paths

sources.ENGINE = engine.ENGINE = paths.BUILD / "libexec/cosched-simulate"  # type: ignore[attr-defined]

CLASS90 = Class("class90", 1e9, 90, elastic=True)


def job(nodes: int, cpus: int, noise: Sequence[sources.Source], seconds: int) -> engine.Setting:
    """All ranks meet every millisecond."""
    steps = (engine.Superstep(engine.GLOBAL, 1e6),)
    return engine.Setting(nodes, cpus, steps, tuple(noise), seconds * 1e9)


def simulated(setting: engine.Setting) -> Estimate:
    return engine.simulate(setting).slowdown


def read(folder: Path) -> list[Series]:
    hints = formats.Hints(None, None, False)
    return [series for path in sorted(folder.iterdir()) for series in formats.read(path, hints)]


def replayed(traces: Sequence[Series], ranks: int) -> Estimate:
    return replay.replay(traces, job(ranks, 1, (), 1))[0]
