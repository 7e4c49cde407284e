"""From watched jobs to one sentence: mend a service, use a class, give up a core, or do nothing."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from analysis import advice, engine, reach
from analysis.advice import NOTHING, SPARE_CORE, WORTH_WHILE, Remedy, Runner
from analysis.classes import Class
from analysis.command import table
from analysis.engine import Setting
from analysis.in_unison import Key
from analysis.interval import Estimate
from analysis.recorded_noise import Recorded

MENDS = {  # by the kind of cause
    **dict.fromkeys(("service", "script", "process"), "mend {}"),
    **dict.fromkeys(("user", "job"), "keep the job's CPUs free of {}"),
}
MOST_CAUSES = 3
SLIGHT = 0.005  # of the run's time
ABOUT_AS_MUCH = 0.9  # of the best other remedy's gain
NEW_CLASS = Class("tuned", 1e9, 90, elastic=True)  # for a site that has none


class Choice(NamedTuple):
    action: str
    target: str | None  # the cause or the class
    name: str
    words: str
    setting: Setting


def _suspects(base: Setting, recorded: Recorded) -> list[Key]:
    """Ranked by what each would add to a superstep if it were alone."""
    harm: dict[Key, float] = defaultdict(float)
    for cause, source, _ in recorded.found:
        if cause[1] in MENDS:
            hits = reach.machine_rate(source, base.nodes, base.cpus) * base.grain()
            harm[cause] += -math.expm1(-hits) * source.length + source.load() * base.grain()
    # What a slighter one seemed to gain would be the scatter of the simulation.
    least = SLIGHT * base.grain() * engine.simulate(base).slowdown.value
    return sorted((c for c in harm if harm[c] > least), key=lambda c: -harm[c])[:MOST_CAUSES]


def _choices(
    base: Setting, recorded: Recorded, classes: Sequence[Class], without: Callable[[Key], Setting]
) -> list[Choice]:
    """In the order of how little they ask of a site."""
    choices = [Choice("nothing", None, NOTHING, "do nothing", base)]
    for cause in _suspects(base, recorded):
        where = recorded.where(cause)
        what = cause[0] + (f" on {where}" if where else "")
        words = MENDS[cause[1]].format(what)
        choices.append(Choice("mend", cause[0], f"without {what}", words, without(cause)))
    for each in classes or [NEW_CLASS]:
        words = f"the class {each.name}" if classes else f"a new class, {advice.policy_line(each)}"
        name = f"class {each.name}" if classes else "a new class"
        choices.append(
            Choice("class", each.name, name, f"use {words}", replace(base, job_class=each))
        )
    if base.cpus > 1:
        words = "give up a core of each node to the system"
        choices.append(Choice("core", None, SPARE_CORE, words, replace(base, spare="core")))
    return choices


def _choose(speeds: dict[Choice, float], nothing: Choice) -> Choice:
    """Mending needs no privilege and costs no job anything, so it wins when it comes close."""
    gainful = [choice for choice, speed in speeds.items() if speed > WORTH_WHILE]
    gainful.sort(key=lambda choice: -speeds[choice])
    if not gainful:
        return nothing
    most = speeds[gainful[0]]
    enough = min(most / WORTH_WHILE, 1 + ABOUT_AS_MUCH * (most - 1))
    return next((c for c in gainful if c.action == "mend" and speeds[c] >= enough), gainful[0])


def decide(
    base: Setting,
    recorded: Recorded,
    classes: Sequence[Class],
    without: Callable[[Key], Setting],
    run: Runner,
) -> dict[str, Any]:
    choices = _choices(base, recorded, classes, without)
    outcomes = run(engine.simulate, [choice.setting for choice in choices])
    remedies = {c: Remedy(c.name, c.setting, outcome) for c, outcome in zip(choices, outcomes)}
    unsafe = {c for c, remedy in remedies.items() if c.action == "class" and not remedy.is_safe()}
    slowdowns = {c: remedy.outcome.slowdown.value for c, remedy in remedies.items()}
    plain = slowdowns[choices[0]]
    best = _choose({c: plain / slowdowns[c] for c in choices if c not in unsafe}, choices[0])

    by_data = engine.speedup(*run(engine.predict, [base, best.setting]))
    by_runs = engine.speedup(outcomes[0], remedies[best].outcome)
    gain = Estimate(by_data.value, min(by_data.low, by_runs.low), max(by_data.high, by_runs.high))
    if best.action != "nothing":
        reason = f"which makes this job {gain} times as fast"
        if gain.low <= 1:
            reason += ", though the records leave it open whether it gains anything"
    elif plain < WORTH_WHILE:
        reason = "since noise costs this job under 1%"
    elif unsafe:
        reason = "since the system's work overflows a class's windows, and nothing else gains 1%"
    else:
        reason = "since no mended service, class or spare core gains 1%"
    machine = f"{base.nodes:,} node{'s' * (base.nodes > 1)}"
    is_new = best.action == "class" and not classes
    return {
        "action": best.action,
        "target": best.target,
        "best": best.name,
        "speedup": gain.value,
        "speedup_interval": gain[1:] if best.action != "nothing" else (1, 1),
        "policy_line": advice.policy_line(NEW_CLASS) if is_new else None,
        "ranking": [
            {"name": c.name, "slowdown": slowdowns[c], "overflows": c in unsafe}
            for c in sorted(choices, key=lambda choice: slowdowns[choice])
        ],
        "text": f"Simulated for {machine}: {best.words}, {reason}.",
    }


def describe(decision: dict[str, Any]) -> list[str]:
    rows = [
        [each["name"], f"{each['slowdown']:.3f}", "windows overflow" if each["overflows"] else ""]
        for each in decision["ranking"]
    ]
    return table([["Remedy", "Simulated slowdown", ""], *rows])
