"""A row for each node of each step: where its time went, and when it left its schedule."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from analysis import output, records, spending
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
    for index, (label, colour) in enumerate(PARTS.values()):
        axes.barh(
            range(len(shares)), shares[:, index], height, lefts[:, index], color=colour, label=label
        )
    axes.set_xlabel("% of the step's time")
    axes.legend(ncol=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def draw(steps: Sequence[Sequence[Record]], path: Path) -> None:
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
    if not rows:
        raise Failure("the records have no node to draw")
    firsts = np.arange(0, len(rows), -(-len(rows) // MOST_ROWS))
    image = np.maximum.reduceat(np.array(rows), firsts)

    figure = Figure(figsize=(10, min(2 + len(image) / 5, 9)), layout="constrained")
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
    output.write_plot(path, figure)
