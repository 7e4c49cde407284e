"""Draws each iteration's time against position in the period."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from lab.experiment import Run
from lab.stalls import STALL_NS, Schedule

STEP, STALL, WINDOW = "#4878a8", "#c8402f", "#f3e3b5"


def draw(runs: Mapping[str, Sequence[Run]], path: Path) -> None:
    """One panel for each named group of runs, side by side on one scale."""
    schedule = Schedule()
    favored_ms, period_ms = schedule.favored_ns / 1e6, schedule.period_ns / 1e6
    figure = Figure(figsize=(10, 3.8), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]

    for panel, (name, group) in zip(panels, runs.items()):
        for run in group:
            position_ms = run.trace.start_ns % schedule.period_ns / 1e6
            step_ms = run.trace.duration_ns / 1e6
            stalled = run.trace.duration_ns > run.cost.median_ns + STALL_NS
            panel.plot(position_ms[~stalled], step_ms[~stalled], ".", color=STEP, markersize=1)
            panel.plot(position_ms[stalled], step_ms[stalled], ".", color=STALL, markersize=4)
        if group[0].setting.srun_options:
            panel.axvspan(favored_ms, period_ms, color=WINDOW, zorder=0)
            for text, x in (("favored span", favored_ms), ("window", favored_ms + period_ms)):
                where = panel.get_xaxis_transform()
                panel.text(x / 2, 1.01, text, transform=where, ha="center", va="bottom", size=9)
        panel.set_title(name, loc="left", fontweight="bold", pad=14)
        panel.set(xlim=(0, period_ms), yscale="log", xlabel="position in the period (ms)")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("time of an iteration (ms); stalls in red")

    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
