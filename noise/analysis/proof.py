"""cosched report: whether a job was co-scheduled, by its nodes' own records."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from analysis import records
from analysis.command import publish, say
from analysis.quantity import show_time
from analysis.records import STATES, Record

TOLERATED = 0.01  # of a node's time, paused or out of sync
MOST_NAMED = 8


def _lost(record: Record) -> float:
    total = sum(record.time.values())
    return (record.time["paused"] + record.time["out_of_sync"]) / total if total else 0


def _total(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if None in known else sum(filter(None, known))


def _merge(nodes: Sequence[Record]) -> dict[str, Any]:
    first, present = nodes[0], {record.node_index for record in nodes}
    names = records.expand(first.node_list, first.node_count)
    missing = [name for index, name in enumerate(names) if index not in present]
    fell_out = sorted((r for r in nodes if _lost(r) > TOLERATED), key=_lost, reverse=True)
    total = sum(sum(record.time.values()) for record in nodes) or 1
    shares = {state: sum(record.time[state] for record in nodes) / total for state in STATES}
    flips = sum(record.flips for record in nodes)
    errors = [record.clock_error for record in nodes if record.clock_error is not None]

    verdict = "partly co-scheduled" if fell_out else "unproven" if missing else "co-scheduled"
    if shares["favored"] + shares["unfavored"] <= TOLERATED:
        verdict = "not co-scheduled"
    return {
        "job": first.job,
        "step": first.step,
        "class": first.class_name,
        "verdict": verdict,
        "node_count": first.node_count,
        "elapsed_ns": max(sum(record.time.values()) for record in nodes),
        "shares": shares,
        "flips": flips,
        "mean_lateness_ns": sum(r.flips * r.mean_lateness for r in nodes) // max(flips, 1),
        "max_lateness_ns": max(record.max_lateness for record in nodes),
        "max_clock_error_ns": max(errors, default=None),
        "context_switches": _total(record.switches for record in nodes),
        "migrations": _total(record.migrations for record in nodes),
        "waited_favored_ns": sum(record.waited_favored for record in nodes) // len(nodes),
        "waited_window_ns": sum(record.waited_window for record in nodes) // len(nodes),
        "fell_out": [
            {"node": r.node, "share": _lost(r), "cause": r.cause or None} for r in fell_out
        ],
        "missing": missing,
    }


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _describe(step: dict[str, Any]) -> list[str]:
    shares = (f"{share:.1%} {state.replace('_', ' ')}" for state, share in step["shares"].items())
    nodes = f"{step['node_count']:,} node{'s' * (step['node_count'] != 1)}"
    lines = [
        f"Step {step['job']}.{step['step']}: {step['verdict']}; class {step['class']}, {nodes}, "
        + show_time(step["elapsed_ns"]),
        f"  Time: {', '.join(shares)}",
    ]
    if step["flips"]:
        mean, worst = show_time(step["mean_lateness_ns"]), show_time(step["max_lateness_ns"])
        lines.append(f"  Flips: {step['flips']:,}, late by {mean} in the mean and {worst} at worst")
    if step["max_clock_error_ns"]:
        lines.append(f"  Clock: the worst error was under {show_time(step['max_clock_error_ns'])}")
    lines.append(
        f"  A node's threads waited for a CPU: {show_time(step['waited_favored_ns'])} in the "
        f"favored span, {show_time(step['waited_window_ns'])} in the window"
    )
    if step["context_switches"] is not None and step["migrations"] is not None:
        lines.append(
            f"  In all: {step['context_switches']:,} context switches, "
            f"{step['migrations']:,} migrations"
        )
    if fell_out := step["fell_out"]:
        lines.append("  Fell out: " + _some([f"{n['node']} ({n['share']:.0%})" for n in fell_out]))
        lines += [f"    {n['node']}: {n['cause']}" for n in fell_out[:1] if n["cause"]]
    if step["missing"]:
        lines.append(f"  No record from: {_some(step['missing'])}")
    return lines


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="cosched report",
        description="Sum up the records that --cosched=CLASS,report=DIR has left. The status is 1 "
        "unless every step was co-scheduled on all its nodes.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--plot", metavar="FILE", type=Path, help="draw the nodes' timelines")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(arguments)

    found, damaged = records.read(args.folder)
    found.sort(key=lambda r: (r.job, r.step != "batch", len(r.step), r.step, r.node_index))
    groups = [list(nodes) for _, nodes in itertools.groupby(found, lambda r: (r.job, r.step))]
    steps = [_merge(nodes) for nodes in groups]
    for line in damaged[:MOST_NAMED]:
        say(f"warning: left out {line}")
    publish(
        {"steps": steps, "damaged": damaged},
        [line for step in steps for line in _describe(step)],
        args.json,
    )
    if args.plot:
        from analysis import timelines  # only this needs matplotlib

        timelines.draw(groups, args.plot)
    return int(bool(damaged) or any(step["verdict"] != "co-scheduled" for step in steps))
