"""One job's report as a page: its text, and its plots."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from analysis import judgment, markup, output, timelines, trials
from analysis.command import Failure
from analysis.markup import Html, tag
from analysis.records import Record


def _plot(words: str, draw: Callable[[Path], None]) -> Html:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plot.png")
        try:
            draw(path)
        except Failure as failure:
            return markup.note(f"There is no plot, as {failure}.")
        return markup.picture(path.read_bytes(), words)


def _step(step: dict[str, Any], lines: Sequence[str]) -> Html:
    """The text's indentation becomes that of paragraphs, which a narrow screen can wrap."""
    rest = [
        tag("p", words, style=f"margin:.25em 0 .25em {0.7 * (len(line) - len(words) - 2):.1f}em")
        for line in lines[1:]
        for words in [line.lstrip(" ")]
    ]
    heading = tag("h2", f"Step {step['step']}", f": {step['program']}" * bool(step["program"]))
    return markup.join(heading, tag("p", lines[0], class_="answer"), *rest)


def write(
    groups: Sequence[list[Record]],
    steps: Sequence[dict[str, Any]],
    texts: Sequence[Sequence[str]],
    damaged: Sequence[str],
    path: Path,
) -> None:
    title = "Job " + ", ".join(dict.fromkeys(str(step["job"]) for step in steps))
    parts = [tag("h1", title), *map(_step, steps, texts), tag("h2", "Nodes against time")]
    noises = [step["noise"] for step in steps]
    parts.append(_plot("Nodes against time", lambda to: timelines.draw(groups, noises, to)))
    summary = judgment.sum_up_trials(groups)
    if sum(group["trials"] for group in summary) > 1:
        parts += tag("h2", "The trials together"), markup.verbatim(trials.describe_summary(summary))
        parts.append(_plot("The trials' speed-ups", lambda to: trials.draw(summary, to)))
    if damaged:
        parts += tag("h2", "Left out"), markup.verbatim(damaged)
    output.write(path, output.PAGE, markup.document(f"report: {title}", *parts).encode())
