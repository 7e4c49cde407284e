"""What a site should do next. Only measured gains speak for a class, and no upper bound does."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from analysis import cost_words
from analysis.advice import WORTH_WHILE
from analysis.class_effects import HINDERED, NEIGHBOUR, OUT_OF_STEP, STARVED, Effects
from analysis.cost import DEFERRABLE
from analysis.cost_words import count, percent, some
from analysis.site_sums import FEWEST_STEPS, Amount, CauseSum, Site

FEWEST_TRIALS = 3  # with a result, for one program and size
SMALL = WORTH_WHILE - 1  # a cost that is not worth a change
TOLERATED_HARM = 0.01  # of a class's steps
LARGE_PART = 0.1  # of all causes' cost
MOST_MENDED, MOST_NAMED = 3, 5
SAMPLE_RECORDS = "Records=/var/lib/cosched"
NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,30}", re.ASCII)  # whatever a record says, it adds no key
RESERVED = ("default", "off", "help", "strict", "detached")

Group = dict[str, Any]  # of trials.summarize()


class Period(NamedTuple):
    site: Site
    effects: Effects
    trials: list[Group]


class Advice(NamedTuple):
    what: str
    why: str
    policy: str = ""


def gains(group: Group) -> bool:
    return bool(group["results"] >= FEWEST_TRIALS and group["low"] > 1)


def loses(group: Group) -> bool:
    """One trial is enough to warn, though not to promise."""
    return bool(group["results"] and group["high"] < 1)


def named(groups: Sequence[Group]) -> str:
    sizes = defaultdict(set)
    for group in groups:
        sizes[group["program"]].add(group["node_count"])
    return some(
        [
            f"{name} ({some([f'{n:,}' for n in sorted(its)], MOST_NAMED)} node{'s' * (its != {1})})"
            for name, its in sizes.items()
        ]
    )


def bounds(amount: Amount) -> str:
    low, high = amount.share(amount.low), amount.share(amount.high)
    if low < cost_words.SMALLEST:
        return "up to " * (high >= cost_words.SMALLEST) + percent(high, math.ceil)
    return f"{percent(low, math.floor)} to {percent(high, math.ceil)}"


def about(share: float) -> str:
    return "about " * (share >= cost_words.SMALLEST) + percent(share)


def where(cause: CauseSum) -> str:
    if not cause.nodes:
        return "no node in particular"
    if cause.main_nodes or len(cause.nodes) <= cost_words.MOST_NODES:
        return some(cause.nodes[: cause.main_nodes or None])
    return f"{len(cause.nodes):,} nodes"


def _class_line(name: str, keys: str) -> str:
    return (
        f"ClassName={name} {keys}" if NAME.fullmatch(name) and name.lower() not in RESERVED else ""
    )


def _after_harm(period: Period) -> Iterator[Advice]:
    effects = period.effects
    for name in effects.favored:
        if lost := [group for group in period.trials if group["class"] == name and loses(group)]:
            firm = any(group["results"] >= FEWEST_TRIALS for group in lost)
            yield Advice(
                f"Keep {named(lost)} out of {name}.",
                "The trials show a loss. "
                + "They are few, so more of them may clear the class. " * (not firm)
                + "Such jobs can name a class that only watches, or --cosched=off.",
            )
    if steps := effects.count(NEIGHBOUR):
        busiest = max(effects.favored, key=effects.favored.__getitem__, default="")
        yield Advice(
            "Keep favored jobs to nodes of their own.",
            f"{count(steps, 'step')} lost time to another job's real-time threads. "
            "Add this key to the line of each class that favors.",
            _class_line(busiest, "Exclusive=yes"),
        )
    if steps := effects.count(HINDERED):
        task = max(effects.held_up_by, key=effects.held_up_by.__getitem__, default="")
        plain = NAME.fullmatch(task)
        yield Advice(
            f"Find out what the {count(steps, 'hindered step')} waited for.",
            "They waited for system work that their own priority kept from a CPU."
            + f" Most often that was {task}." * bool(task)
            + " This line keeps it above the jobs, where it is noise again." * bool(plain),
            f"Protect={task}" if plain else "",
        )
    if steps := effects.count(OUT_OF_STEP):
        yield Advice(
            "Give all nodes the same policy.",
            f"The nodes of {count(steps, 'step')} had different schedules, which is worse than "
            "none. cosched doctor can compare the nodes.",
        )
    if steps := effects.count(STARVED):
        yield Advice(
            "Lower the class's Duty, or lighten the system's work.",
            f"{count(steps, 'step')} delayed that work for nearly StarvationLimit.",
        )


def _mending(site: Site) -> Iterator[Advice]:
    everything = sum(cause.amount.high for cause in site.causes)
    large = [c for c in site.causes if c.amount.high >= LARGE_PART * everything]
    for cause in [c for c in large if c.remedy not in ("nothing", "class")][:MOST_MENDED]:
        name = cause.key[1]
        what = {
            "mend": f"Mend {name}, or move it off the ranks' CPUs.",
            "move": f"Move {name} off the ranks' CPUs.",
            "ticks": "Align the nodes' ticks, with cosched ticks.",
            "defer": "Have jobs leave a CPU to their own helper threads.",
            "separate": "Give steps CPUs of their own.",
        }[cause.remedy]
        share = percent(cause.amount.high / everything)
        why = f"By the upper bounds, {name} is {share} of the noise. It ran on {where(cause)}."
        if cause.amount.figured_steps:
            figure = about(cause.amount.value / (site.total.figured_hours or 1))
            why += f" It cost the steps with a profile {figure}."
        if cause.remedy == "mend":
            why += " Mending it helps every job and needs no class."
        isolates = cause.remedy == "move"
        yield Advice(
            what,
            why + " A class can move most interrupts without favoring the job." * isolates,
            "ClassName=quiet Favored=nice:0 Duty=100 Isolate=yes Exclusive=yes" * isolates,
        )


def _noisy_nodes(site: Site) -> Iterator[Advice]:
    if outstanding := [node.name for node in site.nodes if node.stands_out]:
        yield Advice(
            f"Look at {some(outstanding, MOST_NAMED)}.",
            "One noisy node holds up every job that it is part of.",
        )


def _spare_core(site: Site) -> Advice | None:
    """It competes with a class, so it is named as soon as it may pay."""
    movable = site.movable
    if movable.steps < FEWEST_STEPS or movable.share(movable.high) <= site.spare_core:
        return None
    price = f"That costs {percent(site.spare_core)} of a node whose CPUs all have a rank."
    how = "In Slurm it is CoreSpecCount=1, and the services must be confined to that core."
    figure = movable.figure()
    if movable.figured_steps >= FEWEST_STEPS and figure <= site.spare_core:
        return None
    if movable.figured_steps >= FEWEST_STEPS:
        return Advice(
            "Give the system a spare core, which may well beat any class.",
            f"{price} Services cost the watched steps that had a profile about {percent(figure)}, "
            f"and a class can only defer their work. {how}",
        )
    return Advice(
        "Weigh a spare core against any class.",
        f"{price} Services cost watched steps {bounds(movable)}, so it may pay. {how} "
        "cosched noise simulate ranks the two for a job's records.",
    )


def _is_harmful(name: str, period: Period) -> bool:
    effects = period.effects
    steps = sum(effects.signs[sign].by_class[name] for sign in (HINDERED, OUT_OF_STEP, STARVED))
    return (
        steps > TOLERATED_HARM * effects.favored[name]
        or bool(effects.count(NEIGHBOUR))
        or any(group["class"] == name and loses(group) for group in period.trials)
    )


def _about_class(name: str, period: Period) -> Advice:
    site, groups = period.site, [group for group in period.trials if group["class"] == name]
    judged = [group for group in groups if group["results"] >= FEWEST_TRIALS]
    gaining = [group for group in groups if gains(group) and group["value"] >= WORTH_WHILE]
    if gaining:
        sizes = ((group["program"], group["node_count"]) for group in gaining)
        covered = site.total.share(sum(site.hours_by_size.get(size, 0) for size in sizes))
        why = f"The programs and sizes that gain have {percent(covered)} of the node-hours."
        harmful = _is_harmful(name, period)
        if covered >= 0.5 and not harmful:
            return Advice(
                f"Make {name} the default, or keep it so.",
                f"{why} Add these keys to its line, and take DefaultFor off any other class. "
                "Name partitions in place of ALL if the records are of only some.",
                _class_line(name, "DefaultFor=ALL TrialShare=5"),
            )
        return Advice(
            f"Use {name} for {named(gaining)}, but not as the default.",
            why + " Other steps were harmed." * harmful + " Keep its trials going with this key.",
            _class_line(name, "TrialShare=5"),
        )
    if judged and all(group["high"] < WORTH_WHILE for group in judged):
        return Advice(
            f"Stop using {name} for {named(judged)}.",
            f"The trials rule out a gain of {SMALL:.0%}. A class that only watches costs less.",
            "ClassName=watch Favored=none",
        )
    return Advice(
        f"Gather more trials of {name} before you rely on it.",
        f"No program and size has shown a gain of {SMALL:.0%} in {FEWEST_TRIALS} trials or more. "
        "Add this key to its line.",
        _class_line(name, "TrialShare=20"),
    )


def _first_class(site: Site) -> Iterator[Advice]:
    deferrable = [cause for cause in site.causes if cause.key[0] in DEFERRABLE]
    if site.total.share(sum(cause.amount.high for cause in deferrable)) < SMALL:
        yield Advice(
            "Add no class that favors jobs.",
            f"The noise that priority can defer costs under {SMALL:.0%}.",
        )
        return
    little = site.total.figured_steps >= FEWEST_STEPS and site.total.figure() < SMALL
    yield Advice(
        f"If noise remains, try a class on {some([each.name for each in site.programs[:3]])}.",
        f"Expect little, as the steps with a profile lost under {SMALL:.0%}. "
        * little
        + "Only trials can show what it gains. Add this line, with the folder that your other "
        "class has, and ask those programs' users to add --cosched=class90.",
        f"ClassName=class90 Period=1s Duty=90 TrialShare=20 {SAMPLE_RECORDS}",
    )


def advise(period: Period) -> list[Advice]:
    """The most urgent comes first."""
    site, effects = period.site, period.effects
    found, total = list(_after_harm(period)), site.total
    if site.is_thin():
        found.append(
            Advice(
                "Gather more records: these are too thin for advice on noise.",
                f"Noise was observed in {count(int(total.steps), 'step')}, and {FEWEST_STEPS} are "
                "the least. This line watches every job that names no class.",
                f"ClassName=watch Favored=none DefaultFor=ALL {SAMPLE_RECORDS}",
            )
        )
    elif total.share(total.high) >= SMALL:
        found += [*_mending(site), *_noisy_nodes(site), *filter(None, [_spare_core(site)])]
        found += [] if effects.favored else _first_class(site)
    else:
        found += _noisy_nodes(site)
    if not found and not effects.favored and total.share(total.high) < SMALL:
        unseen = " on the nodes that were seen" * bool(site.in_part.steps)
        found.append(Advice("Change nothing.", f"Noise costs the site under {SMALL:.0%}{unseen}."))
    found += [_about_class(name, period) for name, _ in effects.favored.most_common(MOST_NAMED)]
    wide = total.share(total.high - total.low) > cost_words.WIDE
    if wide and not site.is_thin() and total.figured_steps < FEWEST_STEPS:
        found.append(
            Advice(
                "Turn the bounds into a figure.",
                f"Ask the users of {some([each.name for each in site.programs[:3]])} to run a few "
                "MPI jobs with --cosched=profile.",
            )
        )
    return found
