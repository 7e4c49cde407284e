"""Ranks every remedy for one job and machine, and says what to do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from analysis import engine
from analysis.classes import Class
from analysis.command import table
from analysis.engine import Outcome, Setting
from analysis.interval import Estimate
from analysis.quantity import show_time

PERIODS = (1e9, 2e8, 5e9)  # the first is preferred
DUTIES = (90, 80, 70, 50)
WORTH_WHILE = 1.01
NOTHING, SPARE_CORE, SIBLINGS = "doing nothing", "a core given up", "idle siblings"

Runner = Callable[[Callable[[Setting], Outcome], Sequence[Setting]], list[Outcome]]


class Remedy(NamedTuple):
    name: str
    setting: Setting
    outcome: Outcome

    def is_safe(self) -> bool:
        """A window that overflows as a rule would have the daemon stop favoring."""
        return not self.outcome.starves and self.outcome.overflow_fraction <= 0.5


def policy_line(job_class: Class) -> str:
    period = show_time(job_class.period).replace(" ", "")
    line = f"ClassName=tuned Period={period} Duty={job_class.duty:g} Window=elastic"
    return ("KernelGuard=shrink\n" if job_class.shrinks else "") + line


def _first_good(remedies: Sequence[Remedy]) -> Remedy | None:
    """The earlier of two is the simpler, and must be beaten by 1%."""
    safe = [remedy for remedy in remedies if remedy.is_safe()]
    least = min((remedy.outcome.slowdown.value for remedy in safe), default=0)
    return next((r for r in safe if r.outcome.slowdown.value <= least * WORTH_WHILE), None)


def _best_new_class(base: Setting, run: Runner) -> Setting | None:
    settings = [
        replace(base, job_class=Class("new", period, duty, elastic=True, shrinks=shrinks))
        for shrinks in (False, True)
        for period in PERIODS
        for duty in DUTIES
        if period == PERIODS[0] or duty == DUTIES[0]
    ]
    best = _first_good(
        [Remedy("", *each) for each in zip(settings, run(engine.simulate, settings))]
    )
    return best.setting if best else None


def _why_not(base: Setting, plain: Outcome, has_safe_class: bool) -> str:
    if plain.slowdown.value < WORTH_WHILE:
        return "the noise costs this job under 1%"
    if not has_safe_class:
        return "the system's work would overflow the windows of every class"
    if base.deferrable_load() < 0.1 * base.load():
        return "nearly all of the noise is of a kind that priority cannot defer"
    return "no class gains 1%"


def _rank(base: Setting, classes: Sequence[Class], run: Runner) -> list[Remedy]:
    """In the order of how little they ask of a site."""
    settings = {NOTHING: base, **{f"class {c.name}": replace(base, job_class=c) for c in classes}}
    if new := _best_new_class(base, run):
        settings["a new class"] = new
    if base.cpus > 1:
        settings[SPARE_CORE] = replace(base, spare="core")
    settings[SIBLINGS] = replace(base, spare="siblings")
    if new and base.cpus > 1:
        settings["that new class and a core given up"] = replace(new, spare="core")
    outcomes = run(engine.predict, list(settings.values()))
    return [Remedy(*item, outcome) for item, outcome in zip(settings.items(), outcomes)]


def recommend(base: Setting, classes: Sequence[Class], run: Runner) -> dict[str, Any]:
    remedies = _rank(base, classes, run)
    plain = remedies[0].outcome

    def value(remedy: Remedy) -> float:
        return remedy.outcome.slowdown.value

    def gain(remedy: Remedy) -> Estimate:
        return (
            engine.speedup(plain, remedy.outcome) if remedy.name != NOTHING else Estimate(1, 1, 1)
        )

    own = [remedy for remedy in remedies[1 : 1 + len(classes)] if remedy.is_safe()]
    site = min(own, key=value, default=None)
    new = [remedy for remedy in remedies if remedy.name == "a new class"]
    ours = _first_good([site, *new] if site else new)
    helps = bool(ours and gain(ours).value > WORTH_WHILE)
    # Where a spare CPU does better by any margin, we say so.
    rivals = [
        remedy for remedy in remedies if remedy.setting.spare and not remedy.setting.job_class
    ]
    best = min([ours, *rivals] if ours and helps else rivals, key=value)
    both = remedies[-1]
    if both.setting.job_class and both.is_safe() and value(both) * WORTH_WHILE < value(best):
        best = both
    if gain(best).value <= WORTH_WHILE:
        best = remedies[0]

    report: dict[str, Any] = {
        "helps": helps,
        "best": best.name,
        "site_class": None,
        "policy_line": None,
    }
    sentences = [f"Recommended: {best.name}, {gain(best)} times as fast as plain."]
    if best.name == NOTHING:
        sentences = [f"Recommended: {NOTHING}."]
    elif gain(best).low <= 1:
        sentences.append("The traces leave it open whether that gains anything.")
    if ours and helps and (job_class := ours.setting.job_class):
        report |= {
            "period_ns": round(job_class.period),
            "duty": job_class.duty,
            "slowdown": value(ours),
        }
        report |= {"speedup": gain(ours).value, "speedup_interval": gain(ours)[1:]}
        if not best.setting.job_class:
            sentences.append(f"That beats cosched, which at best is {gain(ours)} times as fast.")
    else:
        sentences.append(f"cosched will not help: {_why_not(base, plain, bool(ours))}.")
    if site and site.setting.job_class:
        report["site_class"] = site.setting.job_class.name
        if helps and site is not best:
            sentences.append(f"The best of the site's own is {site.name}, at {gain(site)}.")
    wanted = best if best is both else ours if helps and ours is not site else None
    if wanted and wanted.setting.job_class:
        report["policy_line"] = policy_line(wanted.setting.job_class)
    report["ranking"] = [
        {
            "name": r.name,
            "slowdown": value(r),
            "interval": r.outcome.slowdown[1:],
            "overflows": not r.is_safe(),
        }
        for r in sorted(remedies, key=value)
    ]
    return {**report, "text": " ".join(sentences)}


def describe(advice: dict[str, Any]) -> list[str]:
    rows = [["Remedy", "Simulated slowdown", ""]]
    for each in advice["ranking"]:
        slowdown = Estimate(each["slowdown"], *each["interval"])
        rows.append([each["name"], str(slowdown), "windows overflow" if each["overflows"] else ""])
    lines = [*table(rows), "", f"{advice['text']} (Simulated.)"]
    if advice["policy_line"]:
        lines += [
            "For the new class, add to the policy:",
            *(f"    {line}" for line in advice["policy_line"].split("\n")),
        ]
    return lines
