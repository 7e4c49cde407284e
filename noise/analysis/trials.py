"""What the trials of steps say: each on its own, and many together."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from analysis import output, spending
from analysis.command import Failure, table
from analysis.interval import TRIAL_OWN_ERROR, Estimate, students_t
from analysis.quantity import show_time
from analysis.records import Record
from analysis.trial_record import Trial

MOST_DRAWN = 10  # programs
LOST_SHARE = 0.1  # of the blocks, that one node may have lost beyond the one that counts
RANKS = {"collectives": 1, "steps": 2, "calls": 3}


def counter(nodes: Sequence[Record]) -> Trial | None:
    """Progress is the whole job's, so one node's figure serves."""
    trials = [record.trial for record in sorted(nodes, key=lambda r: r.node) if record.trial]
    return max(trials, key=lambda t: (RANKS.get(t.counts or "", 0), t.pairs), default=None)


def _in_blocks(node: str, trial: Trial, what: str, count: int) -> str:
    return f"{node} {what} in {count} of {trial.class_blocks} blocks with the class ({trial.cause})"


def _mostly_paused(record: Record) -> bool:
    """Up to release 1.1.0, a record does not say in which blocks."""
    return spending.of_node(record)["paused"] > spending.running(record) / 2


def of_step(nodes: Sequence[Record], doubt: str | None) -> dict[str, Any] | None:
    """It has no figure if there is a DOUBT. The rules are those of spank/testimony.c."""
    if not (best := counter(nodes)):
        return None
    trials = [(record.node, record.trial) for record in nodes if record.trial]
    aside_on, aside = max(trials, key=lambda each: each[1].aside)
    lost_on, lost = max(trials, key=lambda each: each[1].lost)
    brief_on, brief = min(trials, key=lambda each: each[1].class_blocks)
    stepped_aside = _in_blocks(aside_on, aside, "had stepped aside", aside.aside)
    if any(trial.spoiled for _, trial in trials):
        doubt = "windows overflowed"
    elif len(trials) < len(nodes):
        doubt = "not all nodes had the trial"
    elif len({trial.origin for _, trial in trials}) > 1:
        doubt = "the nodes had different blocks"
    elif best.class_blocks - brief.class_blocks - 1 > LOST_SHARE * best.class_blocks:
        share = f"{brief.class_blocks} of {best.class_blocks}"
        doubt = f"{brief_on} had the trial for only {share} blocks with the class"
    elif 2 * aside.aside > aside.class_blocks - aside.lost:
        doubt = stepped_aside
    elif lost.lost - best.lost > LOST_SHARE * lost.class_blocks or (
        best.value is None and 2 * lost.lost > lost.class_blocks
    ):
        doubt = _in_blocks(lost_on, lost, "could not take part", lost.lost)
    elif not best.origin and any(map(_mostly_paused, nodes)):
        doubt = "a node was paused for most of the time"
    elif not best.counts:
        doubt = "no progress was counted"
    elif best.value is None:
        doubt = f"the run was too short; about {show_time(best.needed)} of steady progress would do"
    return {
        **dict(zip(("value", "low", "high"), [None] * 3 if doubt else best)),
        "pairs": best.pairs,
        "needed_ns": best.needed,
        "counts": best.counts,
        "stayed_on": best.stayed_on,
        "stepped_aside": stepped_aside if aside.aside else None,
        "no_result": doubt,
    }


def _judge(figures: dict[str, Any]) -> str:
    return (
        "a gain"
        if figures["low"] > 1
        else "a loss"
        if figures["high"] < 1
        else "no difference shown"
    )


def _figures(figures: dict[str, Any]) -> str:
    return str(Estimate(figures["value"], figures["low"], figures["high"]))


def describe(trial: dict[str, Any]) -> str:
    if trial["no_result"]:
        return f"  Trial: no result, as {trial['no_result']}"
    stayed = f"; {trial['stayed_on']} stayed on throughout" if trial["stayed_on"] else ""
    aside = f"; {trial['stepped_aside']}" if trial["stepped_aside"] else ""
    return f"  Trial: {_figures(trial)} times as fast as plain, {_judge(trial)}{aside}{stayed}"


def _combine(trials: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    """Each trial counts alike. Their own intervals, or their scatter, set the width."""
    if not trials:
        return dict.fromkeys(("value", "low", "high"))
    logs = [math.log(trial["value"]) for trial in trials]
    margin = math.hypot(*(math.log(t["high"] / t["low"]) / 2 for t in trials)) / len(trials)
    if len(trials) > 1:
        scatter = statistics.stdev(logs) / math.sqrt(len(logs))
        margin = max(margin, students_t(len(logs) - 1) * scatter)
    # All trials share their own error, so it does not average out.
    mean, margin = statistics.fmean(logs), max(margin, TRIAL_OWN_ERROR)
    return {
        "value": math.exp(mean),
        "low": math.exp(mean - margin),
        "high": math.exp(mean + margin),
    }


def summarize(steps: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    groups = defaultdict(list)
    for step in steps:
        if step["trial"] and (step["trial"]["counts"] or step["step"] != "batch"):
            groups[step["program"] or "unknown", step["class"], step["node_count"]].append(
                step["trial"]
            )
    return [
        {
            "program": program,
            "class": name,
            "node_count": count,
            "trials": len(trials),
            "results": len(told),
            **_combine(told),
        }
        for (program, name, count), trials in sorted(groups.items())
        for told in [[trial for trial in trials if not trial["no_result"]]]
    ]


def describe_summary(groups: Sequence[dict[str, Any]]) -> list[str]:
    rows = [["Program", "Class", "Nodes", "Trials", "With a result", "Speed-up (95% interval)", ""]]
    for group in groups:
        counts = (f"{group[key]:,}" for key in ("node_count", "trials", "results"))
        result = [_figures(group), _judge(group)] if group["results"] else ["", ""]
        rows.append([group["program"], group["class"], *counts, *result])
    return table(rows) if groups else ["No step had a trial."]


def draw(groups: Sequence[dict[str, Any]], path: Path) -> None:
    from matplotlib.figure import Figure

    curves = defaultdict(list)
    for group in groups:
        if group["results"]:
            curves[f"{group['program']}, {group['class']}"].append(group)
    if not curves:
        raise Failure("no trial has a result to draw")
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    largest = sorted(curves, key=lambda name: -sum(group["results"] for group in curves[name]))
    for name in largest[:MOST_DRAWN]:
        nodes, value, low, high = (
            [g[key] for g in curves[name]] for key in ("node_count", "value", "low", "high")
        )
        margins = [
            [v - each for v, each in zip(value, low)],
            [each - v for v, each in zip(value, high)],
        ]
        label = " " + output.label(name)  # a leading _ would hide it
        axes.errorbar(nodes, value, margins, fmt="o-", capsize=3, label=label)
    axes.axhline(1, color="grey")
    axes.set(xscale="log", xlabel="nodes", ylabel="speed-up over plain", title="Measured by trials")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
    output.write_plot(path, figure)
