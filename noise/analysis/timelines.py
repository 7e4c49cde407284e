"""A row for each node of each step: where its time went, and when it left its schedule."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from analysis import cost_plot, output, records, spending, trial_plot
from analysis.command import Failure
from analysis.records import Record
from analysis.text import Numbers

COLUMNS = 400
MOST_ROWS = 400
MOST_LABELS = 24
# Where several nodes share a row, the later of these shows.
LEGEND = {
    " ": ("", "white"),
    "s": ("co-scheduled", "#4477aa"),
    "d": ("detached", "#66ccee"),
    "p": ("paused", "#ee6677"),
    "c": ("out of sync", "#882255"),
    "m": ("no record", "#555555"),
}
PARTS = {
    "windows": ("windows", "#ddaa33"),
    "rescues": ("rescues", "#228833"),
    "held_up": ("held up", "#aa3377"),
    "paused": ("paused", "#ee6677"),
    "warm_up": ("warming up", "#bbbbbb"),
    "suspended": ("suspended", "#555555"),
}
CODES = {letter: code for code, letter in enumerate(LEGEND)}


def _draw_shares(axes: Axes, shares: Numbers) -> None:
    """Where several nodes share a row, the worst shows."""
    lefts, height = shares.cumsum(1) - shares, 0.7 if len(shares) <= MOST_LABELS else 1
    for share, left, (_, colour) in zip(shares.T, lefts.T, PARTS.values()):
        rows = np.flatnonzero(share)  # each bar takes time to draw
        axes.barh(rows, share[rows], height, left[rows], color=colour)
    axes.set_xlabel("% of the step's time")
    handles = [Patch(color=colour, label=label) for label, colour in PARTS.values()]
    axes.legend(handles=handles, ncol=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def _draw_schedules(steps: Sequence[Sequence[Record]], figure: SubFigure) -> None:
    everyone = [record for nodes in steps for record in nodes]
    start = min(record.start for record in everyone)
    length = max(r.start + r.slot * len(r.slots) for r in everyone) - start or 1
    times = (np.arange(COLUMNS) + 0.5) * length / COLUMNS

    labels: list[str] = []
    rows, shares = [], []
    for nodes in steps:
        first, by_index = nodes[0], {record.node_index: record for record in nodes}
        for index, name in enumerate(records.expand(first.node_list, first.node_count)):
            record = by_index.get(index, first)
            slots = record.slots if index in by_index else "m" * len(first.slots)
            codes = np.array([0, *(CODES.get(slot, 0) for slot in slots), 0], np.uint8)
            positions = (times - (record.start - start)) // max(record.slot, 1) + 1
            rows.append(codes[positions.clip(0, len(codes) - 1).astype(int)])
            parts, total = spending.of_node(record), record.length() or 1
            shares.append([100 * parts[part] / total * (index in by_index) for part in PARTS])
            name = record.node if index in by_index else name
            labels.append(f"{first.job}.{first.step} {name}" if len(steps) > 1 else name)
    firsts = np.arange(0, len(rows), -(-len(rows) // MOST_ROWS))
    image = np.maximum.reduceat(np.array(rows), firsts)

    bars, axes = figure.subplots(1, 2, sharey=True)
    bounds = zip(firsts, [*firsts[1:], len(rows)])
    _draw_shares(bars, np.array([max(shares[first:end], key=sum) for first, end in bounds]))
    colours = ListedColormap([colour for _, colour in LEGEND.values()])
    extent = (0, length / 1e9, len(image) - 0.5, -0.5)
    axes.imshow(
        image, colours, vmin=0, vmax=len(LEGEND) - 1, aspect="auto", extent=extent,
        interpolation="nearest",
    )  # fmt: skip
    ticks = range(0, len(image), -(-len(image) // MOST_LABELS))
    bars.set_yticks(ticks, [output.label(labels[firsts[i]]) for i in ticks])
    axes.set_xlabel("seconds")
    handles = [Patch(color=colour, label=label) for label, colour in LEGEND.values() if label]
    axes.legend(handles=handles, ncol=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def _height(steps: Sequence[Sequence[Record]]) -> float:
    """In inches."""
    return min(2 + sum(nodes[0].node_count for nodes in steps) / 5, 9) if steps else 0


def draw(
    steps: Sequence[Sequence[Record]], noises: Sequence[dict[str, Any] | None], path: Path
) -> None:
    """The steps' noise where it is known, then their schedules, and their trials' blocks."""
    drawn = [(nodes, noise) for nodes, noise in zip(steps, noises) if nodes[0].node_count]
    noisy = [(nodes, noise) for nodes, noise in drawn if noise and noise["cost_as_seen"]]
    scheduled = [nodes for nodes, _ in drawn if not records.watched(nodes)]
    if not noisy and not scheduled:
        raise Failure("the records have no noise or schedule to draw")
    heights = [_height([nodes for nodes, _ in noisy]) + bool(noisy), _height(scheduled)]
    tried = trial_plot.choose(scheduled)
    heights = [height for height in (*heights, trial_plot.HEIGHT * len(tried)) if height]
    figure = Figure(figsize=(10, sum(heights)), layout="constrained")
    panels = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).ravel()
    if noisy:
        cost_plot.draw(noisy, panels[0])
    if scheduled:
        _draw_schedules(scheduled, panels[int(bool(noisy))])
    if tried:
        trial_plot.draw(tried, panels[-1])
    output.write_plot(path, figure)
