"""A row for each node: how much it lost to noise, when, and to which cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, to_rgb
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch

from analysis import output, records
from analysis.overlay import Array
from analysis.records import Record

COLUMNS = 400
MOST_ROWS = 150  # so that a row is several pixels high
MOST_LABELS = 24
LONGEST_NAME = 32
COLOURS = ("#cc3311", "#0077bb", "#009988", "#ee7733", "#aa3377", "#999933")
OTHER, UNSEEN = "#666666", "#f3e9c6"
FAINTEST_SCALE = 1  # in percent, so that a quiet step looks quiet

Step = tuple[Sequence[Record], dict[str, Any]]
Key = tuple[str, str]


class Row(NamedTuple):
    label: str
    seen: bool
    by_cause: Array  # in percent of the step's time
    lost: Array  # in percent of each column's time
    chief: Array  # each column's cause


def _named(steps: Sequence[Step]) -> list[Key]:
    """The causes that get a colour, the most harmful first."""
    weights: Counter[Key] = Counter()
    for _, noise in steps:
        for place, cause in enumerate(noise["causes"]):
            weights[cause["kind"], cause["name"]] += len(COLOURS) - min(place, len(COLOURS))
    return [key for key, _ in weights.most_common(len(COLOURS))]


def _row(label: str, record: Record | None, named: Sequence[Key], times: Array) -> Row:
    other = len(named)
    if not record or not (noise := record.noise) or not noise.seen or not noise.ranks_time:
        return Row(label, False, np.zeros(other + 1), np.zeros(COLUMNS), np.full(COLUMNS, other))
    keys = [(cause.kind, cause.name) for cause in noise.causes]
    colours = np.array([*(named.index(key) if key in named else other for key in keys), other])
    shares = [cause.stalled / noise.seen + cause.brief / noise.ranks_time for cause in noise.causes]
    slot = max(noise.slot, 1)
    slots = ((times - noise.start) // slot).clip(-1, len(noise.lost_us)).astype(int)
    lost = np.array([*noise.lost_us, 0], float) * 1000 / slot
    return Row(
        label,
        True,
        100 * np.bincount(colours, [*shares, 0], other + 1),
        100 * lost[slots].clip(0, 1),
        colours[np.array([*noise.slot_causes, -1])[slots]],
    )


def _pooled(rows: Sequence[Row]) -> Row:
    """Where several nodes share a row, the worst shows."""
    worst = max(rows, key=lambda row: row.by_cause.sum())
    lost, chief = np.array([row.lost for row in rows]), np.array([row.chief for row in rows])
    most = lost.argmax(0), np.arange(COLUMNS)
    return worst._replace(seen=all(row.seen for row in rows), lost=lost[most], chief=chief[most])


def _label(axes: Axes, rows: Sequence[Row]) -> None:
    """The worst rows are named first, and others where there is room."""
    chosen: list[int] = []
    for index in sorted(range(len(rows)), key=lambda index: -rows[index].by_cause.sum()):
        if all(abs(index - other) >= len(rows) / MOST_LABELS for other in chosen):
            chosen.append(index)
    axes.set_yticks(chosen, [output.label(rows[index].label) for index in chosen])


def draw(steps: Sequence[Step], figure: SubFigure) -> None:
    named = _named(steps)
    everyone = [record for nodes, _ in steps for record in nodes]
    start = min(record.start for record in everyone)
    length = max(record.start + record.length() for record in everyone) - start or 1
    times = float(start) + (np.arange(COLUMNS) + 0.5) * (length / COLUMNS)
    rows = []
    for nodes, _ in steps:
        first, by_index = nodes[0], {record.node_index: record for record in nodes}
        for index, name in enumerate(records.expand(first.node_list, first.node_count)):
            name = by_index[index].node if index in by_index else name
            label = f"{first.job}.{first.step} {name}" if len(steps) > 1 else name
            rows.append(_row(label, by_index.get(index), named, times))
    together = -(-len(rows) // MOST_ROWS)
    rows = [_pooled(rows[first : first + together]) for first in range(0, len(rows), together)]

    bars, axes = figure.subplots(1, 2, sharey=True, gridspec_kw={"width_ratios": (1, 3)})
    colours = [*COLOURS[: len(named)], OTHER]
    shares = np.array([row.by_cause for row in rows])
    height = 0.7 if len(rows) <= MOST_LABELS else 1
    for share, left, colour in zip(shares.T, (shares.cumsum(1) - shares).T, colours):
        bars.barh(range(len(rows)), share, height, left, color=colour)
    bars.set_xlabel("% of the step that it was stalled")
    _label(bars, rows)

    lost = np.array([row.lost for row in rows])
    scale = PowerNorm(0.5, 0, max(lost.max(), FAINTEST_SCALE))
    strength = np.asarray(scale(lost))[..., None]
    paper = np.array([to_rgb("white" if row.seen else UNSEEN) for row in rows])[:, None]
    ink = np.array([to_rgb(colour) for colour in colours])[np.array([row.chief for row in rows])]
    extent = (0, length / 1e9, len(rows) - 0.5, -0.5)
    image = (paper + (ink - paper) * strength).clip(0, 1)
    axes.imshow(image, aspect="auto", extent=extent, interpolation="nearest")
    axes.set_xlabel("seconds" + f"; a row shows the worst of {together:,} nodes" * (together > 1))
    shades = LinearSegmentedColormap.from_list("", ["white", OTHER])
    figure.colorbar(ScalarMappable(scale, shades), ax=axes, label="% stalled", aspect=30, pad=0.02)

    names = [" " + output.label(name[:LONGEST_NAME]) for _, name in named]  # a leading _ hides one
    legend = [*zip(colours, [*names, " other causes"])]
    legend += [(UNSEEN, " not seen")] * any(not row.seen for row in rows)
    handles = [Patch(color=colour, label=label) for colour, label in legend]
    axes.legend(handles=handles, ncol=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
