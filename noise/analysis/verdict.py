"""cosched report: what noise cost a job and whether it was co-scheduled, by its nodes' records."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from analysis import archive, cost_words, judgment, output, own_noise, records, spending, trials
from analysis.command import Failure, Parser, publish, say_some
from analysis.quantity import show_time
from analysis.records import STATES, Record

GOOD = ("co-scheduled", "watched")
MOST_NAMED = 8


def _spent(nodes: Sequence[Record]) -> dict[str, Any]:
    sums: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    for record in nodes:
        sums.update(spending.of_node(record))
        causes.update(record.pauses or {})
    worst = max(nodes, key=lambda record: spending.share(record, *spending.LOSSES))
    total = sum(sums.values()) or 1
    return {
        "spent": {name: sums[name] / total for name in spending.PARTS},
        "pauses": [{"cause": cause, "share": ns / total} for cause, ns in causes.most_common()],
        "worst_node": {
            "node": worst.node,
            "spent": {name: spending.share(worst, name) for name in spending.PARTS},
        },
    }


def _total(counts: Iterable[int | None]) -> int | None:
    known = list(counts)
    return None if None in known else sum(filter(None, known))


def _rescues(nodes: Sequence[Record]) -> dict[str, Any] | None:
    seen = [(record.rescues, record.node) for record in nodes if record.rescues]
    if not seen:
        return None
    worst, worst_node = max(seen, key=lambda pair: pair[0].held_up)
    return {
        "count": sum(rescues.number for rescues, _ in seen),
        "max_time_ns": max(rescues.time for rescues, _ in seen),
        "max_held_up_ns": worst.held_up,
        "held_up_on": worst_node if worst.held_up else None,
        "held_up_by": worst.held_up_by or None,
    }


def _windows(nodes: Sequence[Record]) -> dict[str, Any] | None:
    seen = [(record.windows, record.node) for record in nodes if record.windows]
    if not (count := sum(windows.number for windows, _ in seen)):
        return None
    worst, worst_node = max(seen, key=lambda pair: pair[0].time)
    return {
        "count": count,
        "mean_ns": sum(windows.time for windows, _ in seen) // count,
        "longest_ns": max(windows.longest for windows, _ in seen),
        "overflowed": sum(windows.overflowed for windows, _ in seen),
        "max_time_ns": worst.time,
        "longest_on": worst_node,
    }


def _noise(nodes: Sequence[Record], missing: bool, watched: bool) -> dict[str, Any] | None:
    if not watched and not any(record.noise for record in nodes):
        return None
    from analysis import cost  # which needs numpy

    return cost.of_step(nodes, missing, watched)


def _merge(nodes: Sequence[Record]) -> dict[str, Any]:
    first, judged = nodes[0], judgment.of_step(nodes)
    total = sum(record.length() for record in nodes) or 1
    shares = {state: sum(record.time[state] for record in nodes) / total for state in STATES}
    flips = sum(record.flips for record in nodes)
    errors = [record.clock_error for record in nodes if record.clock_error is not None]
    return {
        "job": first.job,
        "step": first.step,
        "start_ns": min(record.start for record in nodes),
        "restart": first.restart,
        "program": first.program or None,
        "class": first.class_name,
        "verdict": judged.verdict,
        "node_count": first.node_count,
        "elapsed_ns": max(record.length() for record in nodes),
        "shares": shares,
        **_spent(nodes),
        "schedules": judged.schedules,
        "trial": judged.trial,
        "flips": flips,
        "mean_lateness_ns": sum(r.flips * r.mean_lateness for r in nodes) // max(flips, 1),
        "max_lateness_ns": max(record.max_lateness for record in nodes),
        "max_clock_error_ns": max(errors, default=None),
        "context_switches": _total(record.switches for record in nodes),
        "migrations": _total(record.migrations for record in nodes),
        "waited_favored_ns": sum(record.waited_favored for record in nodes) // len(nodes),
        "waited_window_ns": sum(record.waited_window for record in nodes) // len(nodes),
        "windows": _windows(nodes),
        "rescues": _rescues(nodes),
        **own_noise.of_step(nodes),
        "exemptions": [{"node": r.node, "cause": r.exemption} for r in nodes if r.exemption],
        "noise": _noise(nodes, bool(judged.missing), judged.verdict == "watched"),
        "fell_out": judged.fell_out,
        "hindered": judged.hindered,
        "missing": judged.missing,
    }


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _parts(spent: dict[str, float], names: Sequence[str]) -> str:
    words = {"trial": "plain, for the trial", "held_up": "held up", "warm_up": "warming up"}
    shown = [name for name in names if spent[name] >= 0.0005] or names[:1]
    return ", ".join(f"{spent[name]:.1%} {words.get(name, name)}" for name in shown)


def _describe_hindrance(node: dict[str, Any]) -> str:
    losses = [
        f"{show_time(node[f'{name}_ns'])} ({node[f'{name}_share']:.1%}) {words}"
        for name, words in (("held_up", "held up"), ("rescued", "in rescues"))
        if node[f"{name}_ns"]
    ]
    longest = f", longest for {node['held_up_by']}" if node["held_up_by"] else ""
    return (
        f"    {node['node']}: {' and '.join(losses)}, as the job waited for the system's work"
        + longest
    )


def _describe(step: dict[str, Any], has_other_runs: bool) -> list[str]:
    when = time.strftime("%F %T", time.localtime(step["start_ns"] / 1e9))
    run = f" (the run of {when})" if has_other_runs else ""
    nodes = f"{step['node_count']:,} node{'s' * (step['node_count'] != 1)}"
    heading = (
        f"Step {step['job']}.{step['step']}{run}: {step['verdict']}; "
        f"class {step['class']}, {nodes}, " + show_time(step["elapsed_ns"])
    )
    missing = [f"  No record from: {_some(step['missing'])}"] if step["missing"] else []
    if step["verdict"] == "watched":
        return cost_words.watched(step, heading) + missing
    return [heading, *_describe_schedule(step), *missing, *cost_words.remaining(step)]


def _describe_schedule(step: dict[str, Any]) -> list[str]:
    lines = [f"  Time: {_parts(step['spent'], spending.PARTS)}"]
    if step["node_count"] > 1:
        worst_node = step["worst_node"]
        lines.append(
            f"  Worst node: {worst_node['node']}, with "
            f"{_parts(worst_node['spent'], spending.LOSSES)}"
        )
    if pauses := [
        f"{each['cause']} ({each['share']:.1%})"
        for each in step["pauses"]
        if each["cause"] not in ("trial", "suspended")
    ]:
        lines.append(f"  Pauses: {', '.join(pauses)}")
    if exemptions := step["exemptions"]:
        names = _some([each["node"] for each in exemptions])
        lines.append(f"  Threads left out of the schedule on {names}: {exemptions[0]['cause']}")
    if step["trial"]:
        lines.append(trials.describe(step["trial"]))
    if step["flips"]:
        mean, worst = show_time(step["mean_lateness_ns"]), show_time(step["max_lateness_ns"])
        lines.append(f"  Flips: {step['flips']:,}, late by {mean} in the mean and {worst} at worst")
    if step["max_clock_error_ns"]:
        lines.append(f"  Clock: the worst error was under {show_time(step['max_clock_error_ns'])}")
    lines.append(
        f"  A node's threads waited for a CPU: {show_time(step['waited_favored_ns'])} in the "
        f"favored span, {show_time(step['waited_window_ns'])} in the window"
    )
    if windows := step["windows"]:
        lines.append(
            f"  Windows: open for {show_time(windows['mean_ns'])} in the mean and "
            f"{show_time(windows['longest_ns'])} at most; {windows['overflowed']:,} of "
            f"{windows['count']:,} overflowed"
        )
    if (rescues := step["rescues"]) and rescues["count"]:
        longest = show_time(rescues["max_time_ns"])
        lines.append(f"  Rescues: {rescues['count']:,}, which took a node {longest} at most")
    if rescues and rescues["max_held_up_ns"]:
        lines.append(
            f"  Held up: {show_time(rescues['max_held_up_ns'])} on {rescues['held_up_on']}, "
            f"longest by {rescues['held_up_by']}"
        )
    lines += own_noise.describe(step)
    if step["context_switches"] is not None and step["migrations"] is not None:
        lines.append(
            f"  In all: {step['context_switches']:,} context switches, "
            f"{step['migrations']:,} migrations"
        )
    if hindered := step["hindered"]:
        lines.append("  Hindered: " + _some([f"{n['node']} ({n['share']:.0%})" for n in hindered]))
        lines.append(_describe_hindrance(hindered[0]))
    if fell_out := step["fell_out"]:
        lines.append("  Fell out: " + _some([f"{n['node']} ({n['share']:.0%})" for n in fell_out]))
        lines += [f"    {n['node']}: {n['cause']}" for n in fell_out[:1] if n["cause"]]
    for each in step["schedules"][:MOST_NAMED]:
        schedule = f"{show_time(each['span_ns'])} of every {show_time(each['period_ns'])}"
        lines.append(f"  Favored for {schedule}: {_some(each['nodes'])}")
    return lines


def _options(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="cosched report",
        description="Sum up the records that --cosched=CLASS,report=DIR has left: what noise cost "
        "each step, and whether it was co-scheduled. The status is 1 unless every step was only "
        "watched, or was co-scheduled on all its nodes and hindered on none. With --html, the "
        "records of several jobs make one page for the site.",
    )
    parser.add_argument(
        "places",
        metavar="DIR",
        type=Path,
        nargs="+",
        help="a folder of records or of such folders, or a record",
    )
    parser.add_argument(
        "--summary", action="store_true", help="only the trials, by program and size"
    )
    parser.add_argument(
        "--plot", metavar="FILE", type=Path, help="draw each node's time and noise, or the summary"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--html",
        metavar="FILE",
        type=Path,
        help="write one page, for a job or for a site's records",
    )
    for name, end in (("--since", "first"), ("--until", "last")):
        words = f"the {end} day of a site's page, as YYYY-MM-DD in UTC"
        parser.add_argument(name, metavar="DAY", type=archive.day, help=words)
    args = parser.parse_intermixed_args(arguments)
    if (args.since or args.until) and not args.html:
        parser.error("--since and --until choose the days of a page; add --html FILE")
    if args.since and args.until and args.since > args.until:
        parser.error("--since is later than --until")
    return args


def main(arguments: list[str]) -> int:
    args = _options(arguments)
    if args.plot:
        output.check_plot(args.plot)
    if args.html:
        output.check(args.html, output.PAGE)
        listing = archive.Listing(args.places, args.since, args.until)
        if args.since or args.until or listing.has_several_jobs():
            if args.json or args.plot or args.summary:
                raise Failure("the page for a site takes no --json, --plot or --summary", 2)
            from analysis import site_report  # which needs numpy

            return site_report.write(listing, args.html)
        from analysis import job_page  # which needs matplotlib

    found, damaged = records.read(args.places)
    groups = records.runs(found)
    steps = [_merge(nodes) for nodes in groups]
    summary = judgment.sum_up_trials(groups)
    run_counts = Counter((s["job"], s["step"]) for s in steps)
    say_some([f"warning: left out {line}" for line in damaged])
    texts = [_describe(step, run_counts[step["job"], step["step"]] > 1) for step in steps]
    lines: list[str] = []
    for step, its in zip(steps, texts):
        lines += [""] * bool(lines and step["noise"]) + its
    if args.summary:
        lines = trials.describe_summary(summary)
    elif sum(group["trials"] for group in summary) > 1:
        lines += ["", *trials.describe_summary(summary)]
    publish({"steps": steps, "trials": summary, "damaged": damaged}, lines, args.json)
    if args.plot and args.summary:
        trials.draw(summary, args.plot)
    elif args.plot:
        from analysis import timelines  # only this needs matplotlib

        timelines.draw(groups, [step["noise"] for step in steps], args.plot)
    if args.html:
        job_page.write(groups, steps, texts, damaged, args.html)
    return int(bool(damaged) or any(step["verdict"] not in GOOD for step in steps))
