"""Predict what noise costs a bulk-synchronous job, and which class would pay off."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis import classes, engine, profile_file, quantity, sources, sweep
from analysis.command import Failure, publish, say, table
from analysis.engine import Setting, Superstep
from analysis.quantity import show_time

PATTERNS = {
    "allreduce": engine.GLOBAL,
    "barrier": engine.GLOBAL,
    "broadcast": engine.BROADCAST,
    "neighbours": engine.NEIGHBOURS,
    "neighbors": engine.NEIGHBOURS,
}


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cosched noise simulate", description=__doc__)
    add, time, count = parser.add_argument, quantity.time, quantity.count
    add("--nodes", type=count(1, 10**7), required=True, metavar="N")
    add("--cpus", type=count(1, 4096), default=1, metavar="N", help="ranks on a node (1)")
    job = parser.add_mutually_exclusive_group(required=True).add_argument
    job(
        "--grain", type=quantity.positive_time, metavar="TIME", help="computing between collectives"
    )
    job("--profile", type=Path, metavar="FILE", help="from cosched profile, instead")
    add("--pattern", choices=PATTERNS, help="of communication (allreduce)")
    add("--latency", type=time, default=0, metavar="TIME", help="of one message (0)")
    noise = "on each CPU: a signature such as 10Hz:2500us[:poisson][:hard], or traces; repeatable"
    add("--noise", action="append", required=True, metavar="SPEC|FILE", help=noise)
    add("--ghz", type=quantity.gigahertz, help="the rate of fwq's ticks")
    named = "of the policy, or PERIOD:DUTY such as 1s:90; repeatable in a sweep"
    add("--class", action="append", default=[], dest="classes", metavar="CLASS", help=named)
    add("--skew", type=time, default=0, metavar="TIME", help="from the first node to the last (0)")
    add("--spare", choices=("core", "siblings"), help="what the job leaves idle for daemons")
    add("--seconds", type=quantity.positive_time, default="10", help="to simulate (10)")
    add("--seed", type=count(0, 2**32 - 1), default=1, metavar="N")
    add("--sweep", action="store_true", help="compare all remedies up to N nodes, and recommend")
    add("--plot", type=Path, metavar="FILE", help="draw the sweep, as .png, .svg or .pdf")
    add("--json", action="store_true", help="report in JSON")
    options = parser.parse_args(arguments)

    options.sweep |= bool(options.plot)
    if options.plot and options.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        parser.error("--plot needs a name that ends in .png, .svg or .pdf")
    if len(options.classes) > 1 and not options.sweep:
        parser.error("several classes need --sweep")
    if options.spare and options.sweep:
        parser.error("a sweep has both kinds of --spare already")
    if options.pattern and options.profile:
        parser.error("a profile has its own patterns")
    return options


def _read_noise(options: argparse.Namespace, notes: list[str]) -> tuple[sources.Source, ...]:
    """All traces are samples of one kind of CPU, and each signature comes on top."""
    specs = [
        t
        for t in options.noise
        if re.match(r"[\d.]+\w*:|[\d.]+k?[Hh]z$", t) and not Path(t).exists()
    ]
    found = [sources.of_signature(text) for text in specs]
    if paths := [Path(text) for text in options.noise if text not in specs]:
        from analysis import formats  # which needs numpy

        files = [file for path in paths for file in formats.files(path)]
        everything = [series for file in files for series in formats.read(file, options.ghz)]
        if not all(series.timed for series in everything):
            raise Failure("fwq's trace does not say how long a tick is; give --ghz", 2)
        detailed = [series for series in everything if series.has_detours()]
        if not detailed:
            raise Failure("the traces hold only totals; give those of the worst nodes too")
        if len(detailed) < len(everything):
            notes.append("Every CPU is taken to be like those of the worst nodes.")
        if not all(series.names_causes for series in detailed):
            notes.append("With no causes named, detours of 100 us or more count as deferrable.")
        found += sources.of_traces(detailed)
    return tuple(found)


def _sweep_classes(names: list[str]) -> list[classes.Class]:
    try:
        return [] if names else classes.of_policy()
    except Failure as failure:
        say(f"warning: the sweep has no class of the policy: {failure}")
        return []


def _one(setting: Setting, notes: list[str]) -> tuple[dict[str, Any], list[str]]:
    outcome = engine.simulate(setting)
    name = f"class {setting.job_class.name}" if setting.job_class else "plain"
    rows = [[f"Simulated slowdown, {name}", str(outcome.slowdown)]]
    report = {
        "class": setting.job_class and setting.job_class.name,
        "slowdown": outcome.slowdown.value,
        "interval": outcome.slowdown[1:],
        "ranks_simulated": outcome.ranks_simulated,
        "starvation": {
            "overflow_fraction": outcome.overflow_fraction,
            "sustained": outcome.starves,
        },
    }
    if setting.job_class:
        plain = engine.simulate(replace(setting, job_class=None))
        report["plain_slowdown"] = plain.slowdown.value
        rows.append(["Simulated slowdown, plain", str(plain.slowdown)])
        rows.append(["Windows that overflow", f"{outcome.overflow_fraction:.1%}"])
    if outcome.starves:
        notes.append(
            "Starvation: the system's work does not fit the windows, and piles up for good."
        )
    return report, table(rows)


def main(arguments: list[str]) -> None:
    options, notes = _parse(arguments), list[str]()
    if options.profile:
        supersteps = profile_file.supersteps(options.profile)
    else:
        supersteps = (Superstep(PATTERNS[options.pattern or "allreduce"], options.grain),)
    setting = Setting(
        options.nodes,
        options.cpus,
        supersteps,
        _read_noise(options, notes),
        options.seconds,
        options.latency,
        options.skew,
        options.seed,
        spare=options.spare,
    )
    chosen = [classes.find(name) for name in options.classes]
    if any(not each.realtime for each in chosen):
        notes.append("A class that is not real-time is taken to defer nothing.")
    ranks = setting.nodes * setting.cpus
    if ranks > engine.MOST_FOLLOWED_RANKS and all(s.pattern != engine.GLOBAL for s in supersteps):
        notes.append(f"At most {engine.MOST_FOLLOWED_RANKS:,} ranks are followed: a lower bound.")
    if any(setting.duration * ranks < 10 * source.gap for source in setting.sources):
        notes.append("Some noise is too rare to show in this time; give more --seconds.")

    if options.sweep:
        report = sweep.run(setting, chosen + _sweep_classes(options.classes))
        lines = sweep.describe(report)
    else:
        report, lines = _one(replace(setting, job_class=chosen[0] if chosen else None), notes)

    load = sum(source.load() for source in setting.sources)
    grain = sum(step.grain for step in supersteps) / len(supersteps)
    heading = [
        f"Simulated, not measured: {setting.nodes:,} x {setting.cpus} CPUs, "
        f"at a grain of {show_time(grain)}.",
        f"Noise takes {100 * load:.3g}% of each CPU, "
        f"and priority can defer {100 * setting.deferrable_load():.3g}%.",
    ]
    facts = {
        "simulated": True,
        "nodes": setting.nodes,
        "cpus": setting.cpus,
        "grain_ns": round(grain),
    }
    report = {**facts, "noise_fraction": load, **report, "notes": notes}
    publish(report, [*heading, "", *lines, *notes], options.json)
    if options.plot:
        sweep.plot(report, options.plot)
