"""Predict what noise costs a bulk-synchronous job, and which class would pay off."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis import (
    advice,
    classes,
    engine,
    enough,
    noise_option,
    output,
    profile_file,
    quantity,
    reach,
    sources,
    sweep,
)
from analysis.command import Failure, Parser, publish, say, table
from analysis.engine import Setting, Superstep
from analysis.quantity import show_time
from analysis.sources import Source

if TYPE_CHECKING:
    from analysis.in_unison import Key
    from analysis.recorded_noise import Recorded
    from analysis.series import Series

SUPERSTEPS = 30_000, 100_000  # the least and the most that are simulated from records, by default
LEAST_TIME, MOST_TIME = 5e9, 1000e9
RARE_EVENTS = 50  # of each source that matters
MATTERS = 0.002  # of the run's time
PATTERNS = {
    "allreduce": engine.GLOBAL,
    "barrier": engine.GLOBAL,
    "broadcast": engine.BROADCAST,
    "neighbours": engine.NEIGHBOURS,
    "neighbors": engine.NEIGHBOURS,
}


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(prog="cosched noise simulate", description=__doc__)
    add, time, count = parser.add_argument, quantity.time, quantity.count
    add("--nodes", type=count(1, 10**7), required=True, metavar="N")
    add(
        "--cpus", type=count(1, 4096), metavar="N", help="ranks on a node (as in the records, or 1)"
    )
    job = parser.add_mutually_exclusive_group().add_argument
    job(
        "--grain", type=quantity.positive_time, metavar="TIME", help="computing between collectives"
    )
    job("--profile", type=Path, metavar="FILE", help="from cosched profile, instead")
    add("--pattern", choices=PATTERNS, help="of communication (allreduce)")
    add("--latency", type=time, default=0, metavar="TIME", help="of one message (0)")
    noise = "watched jobs' records, traces, or a signature such as 10Hz:2500us[:poisson][:hard]"
    add("--noise", action="extend", nargs="+", required=True, metavar="PATH|SPEC", help=noise)
    gone = "predict as if the cause of this name or unit were gone; repeatable"
    add("--without", action="append", default=[], metavar="NAME", help=gone)
    quantity.add_trace_options(parser)
    named = "of the policy, or PERIOD:DUTY[:elastic][:shrink] such as 1s:90; repeatable in a sweep"
    add("--class", action="append", default=[], dest="classes", metavar="CLASS", help=named)
    add("--skew", type=time, default=0, metavar="TIME", help="from the first node to the last (0)")
    add("--spare", choices=("core", "siblings"), help="what the job leaves idle for daemons")
    add("--ticks", choices=("apart", "aligned"), default="apart", help="across the nodes (apart)")
    spreading = "whether a window's work spreads over a node's CPUs (yes)"
    add("--spreading", choices=("yes", "no"), default="yes", help=spreading)
    guess = "which detours of a trace with no causes priority can defer (both guesses)"
    add("--deferrable", choices=("long", "none"), help=guess)
    add("--replay", action="store_true", help="give each rank another stretch of the traces")
    seconds = "to simulate (10, or what records need), or of each rank's stretch in a replay (1)"
    add("--seconds", type=quantity.seconds, help=seconds)
    add("--seed", type=count(0, 2**32 - 1), default=1, metavar="N")
    add("--sweep", action="store_true", help="compare all remedies up to N nodes, and recommend")
    add("--plot", type=Path, metavar="FILE", help="draw the sweep, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print JSON")
    options = parser.parse_args(arguments)

    options.sweep |= bool(options.plot)
    if options.replay and (options.sweep or options.classes or options.spare or options.skew):
        parser.error("a replay has the class and the spare CPUs that its traces were recorded with")
    if options.replay and (options.seconds or 0) % 1e9:
        parser.error("a replay keeps the phase on the grid, so it needs whole --seconds")
    if len(options.classes) > 1 and not options.sweep:
        parser.error("several classes need --sweep")
    if options.spare and options.sweep:
        parser.error("a sweep has both kinds of --spare already")
    if options.pattern and options.profile:
        parser.error("a profile has its own patterns")
    if options.plot:
        output.check_plot(options.plot)
    return options


def _remedial_classes() -> list[classes.Class]:
    try:
        return [each for each in classes.of_policy() if not each.watches]
    except Failure as failure:
        say(f"warning: no class of the policy is among the remedies: {failure}")
        return []


def _one(setting: Setting, notes: list[str]) -> tuple[dict[str, Any], list[str]]:
    outcome = engine.predict(setting)
    name = f"class {setting.job_class.name}" if setting.job_class else "plain"
    rows = [[f"Simulated slowdown, {name}", str(outcome.slowdown)]]
    report: dict[str, Any] = {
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
        plain = engine.predict(replace(setting, job_class=None))
        report["plain_slowdown"] = plain.slowdown.value
        rows.append(["Simulated slowdown, plain", str(plain.slowdown)])
        gain = engine.speedup(plain, outcome)
        report |= {"speedup": gain.value, "speedup_interval": gain[1:]}
        rows.append(["Simulated speed-up", str(gain)])
        rows.append(["Windows that overflow", f"{outcome.overflow_fraction:.1%}"])
    busy = setting.nodes * (setting.cpus - (setting.spare == "core"))
    if outcome.ranks_simulated < min(busy, engine.MOST_FOLLOWED_RANKS / 2):
        notes.append(
            f"So long a run can follow only {outcome.ranks_simulated:,} ranks: a lower bound. "
            "Fewer --seconds allow more."
        )
    if outcome.starves:
        notes.append(
            "Starvation: the system's work does not fit the windows, so the job keeps being paused."
        )
    return report, table(rows)


def _with(setting: Setting, found: Sequence[Source], others: Iterable[list[Source]]) -> Setting:
    """The setting has the signatures so far."""
    return replace(
        setting,
        sources=(*setting.sources, *found),
        alternatives=tuple((*setting.sources, *each) for each in others),
    )


def _with_traces(
    setting: Setting, traces: list[Series], long_ones: bool, more: float = 1
) -> Setting:
    from analysis import resampling

    others = resampling.alternatives(traces, long_ones, setting.exposure(), setting.seed, more)
    return _with(setting, sources.of_traces(traces, long_ones), others)


def _with_records(
    setting: Setting, recorded: Recorded, gone: Key | None, more: float = 1
) -> Setting:
    others = recorded.alternatives(setting.nodes * setting.grain(), more, gone)
    return _with(setting, recorded.sources(gone), others)


def _rare_gap(setting: Setting, noise: Sequence[Source], least_share: float) -> float:
    """The longest gap on the whole machine, of the sources that take so much of its time."""
    rates = (
        (reach.machine_rate(s, setting.nodes, setting.cpus), s) for s in map(Source.lumped, noise)
    )
    return max((1 / rate for rate, s in rates if rate * s.length >= least_share), default=0)


def _duration(setting: Setting, noise: Sequence[Source]) -> float:
    least, most = (count * setting.grain() for count in SUPERSTEPS)
    wanted = min(max(least, RARE_EVENTS * _rare_gap(setting, noise, MATTERS)), most)
    return min(max(wanted, LEAST_TIME), MOST_TIME)


def _review_traces(setting: Setting, traces: list[Series], notes: list[str]) -> None:
    from analysis import classed, resampling

    if found := next((series for series in traces if classed.schedule_of(series)), None):
        raise Failure(
            f"the trace of {found.node} was recorded under a class, so its noise has piled up in "
            "the "
            "windows; measure without --cosched, or give --replay"
        )
    if needed := resampling.shortfall(traces, setting.exposure()):
        notes.append(
            "The traces are too short for this machine, whose slowest rank meets rarer detours "
            "than they "
            f"show. Measure these {len(traces):,} CPUs for {math.ceil(needed / 1e9):,} s, or more "
            "CPUs for less."
        )


def _replay(setting: Setting, traces: list[Series], notes: list[str], as_json: bool) -> None:
    from analysis.replay import replay

    slowdown, stretches = replay(traces, setting)
    ranks = setting.nodes * setting.cpus
    grain = setting.grain()
    report = {
        "simulated": True,
        "replayed": True,
        "nodes": setting.nodes,
        "cpus": setting.cpus,
        "grain_ns": round(grain),
        "noise_fraction": sum(s.lost for s in traces) / sum(s.span for s in traces),
        "slowdown": slowdown.value,
        "interval": slowdown[1:],
        "ranks_simulated": ranks,
        "stretches": stretches,
        "notes": notes,
    }
    heading = f"Replayed, not measured: {ranks:,} ranks, at a grain of {show_time(grain)}."
    source = f"Each has one of {stretches:,} recorded stretches of {show_time(setting.duration)}."
    publish(report, [heading, source, "", f"  Replayed slowdown  {slowdown}", *notes], as_json)


def _setting(options: argparse.Namespace, given: noise_option.Given, notes: list[str]) -> Setting:
    """With the signatures as its only noise."""
    cpus, pattern = 1, PATTERNS[options.pattern or "allreduce"]
    if given.steps:
        from analysis import recorded_job

        cpus = recorded_job.cpus(given.steps)
    if options.profile:
        supersteps = profile_file.supersteps(options.profile, notes)
    elif options.grain:
        supersteps = (Superstep(pattern, options.grain),)
    elif given.steps:
        supersteps = recorded_job.supersteps(given.steps, pattern, notes)
    else:
        raise Failure("give --grain or --profile; only watched jobs' records tell the grain", 2)
    return Setting(
        options.nodes,
        options.cpus or cpus,
        supersteps,
        tuple(given.signatures),
        options.seconds or (1e9 if options.replay else 1e10),
        options.latency,
        options.skew,
        options.seed,
        spare=options.spare,
        aligned_ticks=options.ticks == "aligned",
        spreads=options.spreading == "yes",
        most_draws=sweep.MOST_DRAWS if options.sweep else engine.MOST_DRAWS,
    )


def _review(setting: Setting, chosen: list[classes.Class], least_share: float) -> list[str]:
    """Caveats, which leave out noise that takes less than that share."""
    notes = []
    if (on_tick := setting.load(lambda source: source.tick)) > least_share:
        notes.append(
            f"{on_tick / setting.load():.0%} of the noise starts on the timer tick; --ticks says "
            "whether that is aligned."
        )
    if setting.aligned_ticks and not on_tick:
        notes.append("No noise was found to fall on a timer tick, so aligning changes nothing.")
    if any(not each.realtime for each in chosen):
        notes.append("A class that is not real-time is taken to defer nothing.")
    if setting.nodes * setting.cpus > engine.MOST_FOLLOWED_RANKS and all(
        step.pattern != engine.GLOBAL for step in setting.supersteps
    ):
        notes.append(f"At most {engine.MOST_FOLLOWED_RANKS:,} ranks are followed: a lower bound.")
    if setting.duration < 10 * _rare_gap(setting, setting.sources, least_share):
        notes.append("Some noise is too rare to show in this time; give more --seconds.")
    return notes


def _facts(setting: Setting) -> dict[str, Any]:
    return {
        "simulated": True,
        "nodes": setting.nodes,
        "cpus": setting.cpus,
        "grain_ns": round(setting.grain()),
        "noise_fraction": setting.load(),
        "needed": None,
    }


def _asked(
    setting: Setting, options: argparse.Namespace, chosen: list[classes.Class]
) -> list[Setting]:
    """The settings whose intervals the answer leads with."""
    return [setting, *(replace(setting, job_class=each) for each in chosen if not options.sweep)]


def _ask_for_more(setting: Setting, answer: tuple[dict[str, Any], str], as_json: bool) -> None:
    report, text = answer
    publish({**_facts(setting), **report, "notes": [text]}, [text], as_json)


def _publish(
    setting: Setting, report: dict[str, Any], lines: list[str], options: argparse.Namespace
) -> None:
    heading = [
        f"Simulated, not measured: {setting.nodes:,} x {setting.cpus} CPUs, "
        f"at a grain of {show_time(setting.grain())}.",
        f"Noise takes {100 * setting.load():.3g}% of a mean CPU, "
        f"and priority can defer {100 * setting.deferrable_load():.3g}%.",
    ]
    publish({**_facts(setting), **report}, [*heading, "", *lines], options.json)
    if options.plot:
        sweep.plot(report, options.plot)


def _from_records(
    bare: Setting,
    recorded: Recorded,
    chosen: list[classes.Class],
    options: argparse.Namespace,
    notes: list[str],
) -> None:
    from analysis import decision

    bare = replace(bare, duration=options.seconds or _duration(bare, recorded.sources()))
    setting = _with_records(bare, recorded, None)
    with_more = partial(_with_records, bare, recorded, None)
    if (times := enough.times_needed(_asked(setting, options, chosen), with_more)) > 1:
        answer = enough.answer(recorded.time, times * recorded.time, len(recorded.nodes), "node")
        return _ask_for_more(setting, answer, options.json)

    notes += [*recorded.notes(setting.nodes), *_review(setting, chosen, MATTERS)]
    remedial = chosen or _remedial_classes()
    if options.sweep:
        report = sweep.run(setting, remedial)
        lines = sweep.describe(report)
    else:
        report, lines = _one(replace(setting, job_class=chosen[0] if chosen else None), notes)
    without = partial(_with_records, replace(bare, spare=None), recorded)
    decided = decision.decide(without(None), recorded, remedial, without, sweep.simulate_all)
    report |= {
        "unlike_nodes": [kind._asdict() for kind in recorded.unlike(setting.nodes)],
        "recommendation": decided,
        "notes": notes,
    }
    lines += ["", *decision.describe(decided), "", *notes, *[""] * bool(notes), decided["text"]]
    _publish(setting, report, lines, options)


def _from_traces(
    bare: Setting,
    traces: list[Series],
    chosen: list[classes.Class],
    options: argparse.Namespace,
    notes: list[str],
) -> None:
    """Or from signatures alone."""
    setting, other_guess = bare, None
    if traces:
        from analysis import resampling

        _review_traces(bare, traces, notes)
        guesses = not all(series.names_causes for series in traces)
        if guesses and options.deferrable != "none":
            notes.append("With no causes named, detours of 100 us or more count as deferrable.")
        if guesses and not options.deferrable and (options.sweep or chosen or options.spare):
            other_guess = _with_traces(bare, traces, False)
        with_more = partial(_with_traces, bare, traces, options.deferrable != "none")
        setting = with_more()
        if (times := enough.times_needed(_asked(setting, options, chosen), with_more)) > 1:
            span = sum(series.span for series in traces)
            needed = max(times * span, resampling.ENOUGH * setting.exposure())
            return _ask_for_more(
                setting, enough.answer(span, needed, len(traces), "CPU"), options.json
            )
    notes += _review(setting, chosen, 0)

    job_class = chosen[0] if chosen else None
    if options.sweep:
        chosen = chosen or _remedial_classes()
        report = sweep.run(setting, chosen)
        report["recommendation"] = advice.recommend(setting, chosen, sweep.simulate_all)
        lines = [*sweep.describe(report), "", *advice.describe(report["recommendation"])]
    else:
        report, lines = _one(replace(setting, job_class=job_class), notes)
    if other_guess and options.sweep:
        report["if_none_deferrable"] = advice.recommend(other_guess, chosen, sweep.simulate_all)
        lines += ["", f"If no detour can be deferred: {report['if_none_deferrable']['text']}"]
    elif other_guess:
        report["if_none_deferrable"], more = _one(replace(other_guess, job_class=job_class), [])
        lines += ["", "If no detour can be deferred:", *more]
    _publish(setting, {**report, "notes": notes}, [*lines, *notes], options)


def main(arguments: list[str]) -> None:
    options, notes = _parse(arguments), list[str]()
    chosen = [classes.find(name) for name in options.classes]
    given = noise_option.read(options, notes)
    setting = _setting(options, given, notes)
    if options.replay:
        if given.signatures or given.steps:
            raise Failure("a replay takes only traces; record them with that noise injected", 2)
        _replay(setting, given.traces, notes, options.json)
    elif given.steps:
        from analysis.recorded_noise import Recorded

        _from_records(setting, Recorded(given.steps, options.without), chosen, options, notes)
    else:
        _from_traces(setting, given.traces, chosen, options, notes)
