"""Slowdown against node count for each remedy, and the class to recommend."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.classes import Class
from analysis.command import say, table
from analysis.engine import Outcome, Setting, simulate

POINTS = 6
PERIODS = {"1s": 1e9, "200ms": 2e8, "5s": 5e9}  # the first is preferred
DUTIES = (90, 94, 80, 70, 50)
WORTH_WHILE = 1.01


def _simulate_all(settings: Sequence[Setting]) -> list[Outcome]:
    outcomes = []
    with ThreadPoolExecutor(min(8, len(os.sched_getaffinity(0)))) as pool:
        for outcome in pool.map(simulate, settings):
            outcomes.append(outcome)
            if len(outcomes) % 10 == 0:
                say(f"simulated {len(outcomes)} of {len(settings)} settings")
    return outcomes


def _recommend(base: Setting, plain: Outcome, tried: dict[Class, Outcome]) -> dict[str, Any]:
    # A window that overflows as a rule would have the daemon stop favoring.
    safe = {c: o for c, o in tried.items() if not o.starves and o.overflow_fraction <= 0.5}
    least = min((outcome.slowdown.value for outcome in safe.values()), default=math.inf)
    for candidate, outcome in safe.items():
        good = outcome.slowdown.value <= least * WORTH_WHILE
        if good and outcome.slowdown.high * WORTH_WHILE < plain.slowdown.low:
            speedup = plain.slowdown.value / outcome.slowdown.value
            return {
                "helps": True,
                "period_ns": round(candidate.period),
                "duty": candidate.duty,
                "slowdown": outcome.slowdown.value,
                "speedup": speedup,
                "text": f"Recommended: {candidate.name}, {speedup:.2f} times as fast as plain.",
            }
    if plain.slowdown.value < WORTH_WHILE:
        why = "the noise costs this job under 1%"
    elif not safe:
        why = "the system's work would overflow the windows of every class"
    elif base.deferrable_load() < 0.1 * sum(source.load() for source in base.sources):
        why = "nearly all of the noise is of a kind that priority cannot defer"
    else:
        why = "no class gains 1% beyond the intervals"
    return {"helps": False, "text": f"cosched will not help: {why}."}


def run(base: Setting, classes: Sequence[Class]) -> dict[str, Any]:
    counts = sorted({round(base.nodes ** (i / (POINTS - 1))) for i in range(POINTS)})
    remedies = {"plain": base, **{f"class {c.name}": replace(base, job_class=c) for c in classes}}
    if base.cpus > 1:
        remedies["a core given up"] = replace(base, spare="core")
    remedies["idle siblings"] = replace(base, spare="siblings")
    candidates = [
        Class(f"Period={name} Duty={duty}", period, duty)
        for name, period in PERIODS.items()
        for duty in DUTIES
    ]

    settings = [replace(setting, nodes=n) for setting in remedies.values() for n in counts]
    outcomes = iter(_simulate_all(settings + [replace(base, job_class=c) for c in candidates]))
    curves = {name: [next(outcomes) for _ in counts] for name in remedies}
    return {
        "node_counts": counts,
        "curves": [
            {
                "name": name,
                "slowdown": [outcome.slowdown.value for outcome in curve],
                "interval": [outcome.slowdown[1:] for outcome in curve],
                "starves": curve[-1].starves,
            }
            for name, curve in curves.items()
        ],
        "recommendation": _recommend(base, curves["plain"][-1], dict(zip(candidates, outcomes))),
    }


def describe(sweep: dict[str, Any]) -> list[str]:
    rows = [["Simulated slowdown on nodes", *(f"{count:,}" for count in sweep["node_counts"])]]
    for curve in sweep["curves"]:
        name = curve["name"] + (" (starves the system)" if curve["starves"] else "")
        rows.append([name, *(f"{value:.3f}" for value in curve["slowdown"])])
    return [*table(rows), "", f"{sweep['recommendation']['text']} (Simulated.)"]


def plot(sweep: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter

    figure = Figure(figsize=(7, 4.2), tight_layout=True)
    axes = figure.subplots()
    for curve in sweep["curves"]:
        axes.plot(sweep["node_counts"], curve["slowdown"], "o-", label=curve["name"])
        axes.fill_between(sweep["node_counts"], *zip(*curve["interval"]), alpha=0.2)
    axes.set(xscale="log", yscale="log", xlabel="nodes", ylabel="run time / noiseless run time")
    axes.yaxis.set_major_formatter(plain_numbers := FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(plain_numbers)
    axes.set_title("Simulated slowdown")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
