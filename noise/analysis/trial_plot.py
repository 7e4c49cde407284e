"""A trial's blocks: the progress in each, with the class and without."""

from __future__ import annotations

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.patches import Patch

from analysis import output, trials
from analysis.records import Record
from analysis.trial_record import Block, Trial

MOST_DRAWN = 4  # steps
HEIGHT = 2.6  # of each, in inches
CLASS, PLAIN, ASIDE = "with the class", "plain", "with the class, but stepped aside"
COLOURS = {CLASS: "#4477aa", PLAIN: "#999999", ASIDE: "#ee6677"}
FAINT = 0.3


def choose(steps: Sequence[Sequence[Record]]) -> list[tuple[Record, Trial]]:
    found = [(nodes[0], trials.counter(nodes)) for nodes in steps]
    return [(record, trial) for record, trial in found if trial and trial.blocks][:MOST_DRAWN]


def _kind(block: Block) -> str:
    return ASIDE if block.aside else CLASS if block.has_class else PLAIN


def _draw_blocks(axes: Axes, record: Record, trial: Trial) -> None:
    for block in trial.blocks:
        axes.bar(
            (block.start - record.start) / 1e9, block.rate, block.length / 1e9, align="edge",
            color=COLOURS[_kind(block)], alpha=1 if block.counts else FAINT, edgecolor="white",
        )  # fmt: skip
    axes.set_xlim(0, record.length() / 1e9 or None)
    axes.set(xlabel="seconds", ylabel=output.label(f"{trial.counts} a second"))
    axes.set_title(output.label(f"The trial of step {record.job}.{record.step}"), loc="left")


def draw(tried: Sequence[tuple[Record, Trial]], figure: SubFigure) -> None:
    panels = figure.subplots(len(tried), squeeze=False).ravel()
    for axes, (record, trial) in zip(panels, tried):
        _draw_blocks(axes, record, trial)
    handles = [Patch(color=colour, label=label) for label, colour in COLOURS.items()]
    handles.append(Patch(color=COLOURS[PLAIN], alpha=FAINT, label="left out"))
    panels[0].legend(
        handles=handles, ncol=4, loc="lower right", bbox_to_anchor=(1, 1), frameon=False
    )
