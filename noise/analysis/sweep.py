"""Slowdown against node count for each remedy."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis import output
from analysis.classes import Class
from analysis.command import say, table
from analysis.engine import Outcome, Setting, predict

POINTS = 6
MOST_DRAWS = 150_000_000  # in each of its dozens of simulations


def simulate_all(how: Callable[[Setting], Outcome], settings: Sequence[Setting]) -> list[Outcome]:
    outcomes = []
    with ThreadPoolExecutor(min(8, len(os.sched_getaffinity(0)))) as pool:
        for outcome in pool.map(how, settings):
            outcomes.append(outcome)
            if len(outcomes) % 10 == 0:
                say(f"simulated {len(outcomes)} of {len(settings)} settings")
    return outcomes


def run(base: Setting, classes: Sequence[Class]) -> dict[str, Any]:
    counts = sorted({round(base.nodes ** (i / (POINTS - 1))) for i in range(POINTS)})
    remedies = {"plain": base, **{f"class {c.name}": replace(base, job_class=c) for c in classes}}
    if base.cpus > 1:
        remedies["a core given up"] = replace(base, spare="core")
        for each in classes:
            remedies[f"class {each.name} and that core"] = replace(
                base, job_class=each, spare="core"
            )
    remedies["idle siblings"] = replace(base, spare="siblings")
    # The largest machine comes first, as it is the one that a limit may refuse.
    points = [(name, n) for n in reversed(counts) for name in remedies]
    settings = [replace(remedies[name], nodes=n) for name, n in points]
    outcomes = dict(zip(points, simulate_all(predict, settings)))
    curves = {name: [outcomes[name, n] for n in counts] for name in remedies}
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
    }


def describe(sweep: dict[str, Any]) -> list[str]:
    rows = [["Simulated slowdown on nodes", *(f"{count:,}" for count in sweep["node_counts"])]]
    for curve in sweep["curves"]:
        name = curve["name"] + (" (starves the system)" if curve["starves"] else "")
        rows.append([name, *(f"{value:.3f}" for value in curve["slowdown"])])
    return table(rows)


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
    output.write_plot(path, figure)
