"""The page for a site: six questions, each with its answer and then the evidence."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from analysis import class_effects, cost_words, markup, site_advice
from analysis.archive import Listing, show_day
from analysis.class_effects import HARMS, LOSS
from analysis.cost_words import count, percent, some
from analysis.interval import Estimate
from analysis.markup import Html, join, note, tag
from analysis.site_advice import (
    FEWEST_TRIALS,
    Group,
    Period,
    about,
    bounds,
    gains,
    loses,
    named,
    where,
)
from analysis.site_sums import FEWEST_STEPS, STANDS_OUT, Amount, Site

MOST_ROWS, MOST_TRIAL_ROWS, MOST_COLUMNS = 8, 30, 92
FURTHER_NODES = 3  # beside those that stand out
COLOURS, OTHER = ("#cc3311", "#0077bb", "#009988", "#ee7733"), "#9aa3af"
REMEDIES = {
    "mend": "mend it",
    "move": "move it",
    "class": "try a class",
    "ticks": "align the ticks",
    "defer": "give them a CPU",
    "separate": "separate CPUs",
    "nothing": "none",
}
SIGNS = {
    class_effects.LOSS: "The step's own trial showed a loss",
    class_effects.HINDERED: "The step waited for system work that it kept from a CPU",
    class_effects.OUT_OF_STEP: "Its nodes had different schedules",
    class_effects.STARVED: "It delayed the system's work for nearly the limit",
    class_effects.NEIGHBOUR: "A neighbour lost time to another job's real-time threads",
    class_effects.YIELDED: "No harm: the step stepped aside for another job",
    class_effects.FELL_OUT: "No harm: a node ran plain for over 1% of the step",
}


class Section(NamedTuple):
    answer: str
    evidence: Sequence[Html]


def _hours(hours: float, rounded: Callable[[float], int] = round) -> str:
    """To three digits. Bounds are rounded outwards."""
    digits = min(2 - math.floor(math.log10(hours)), 3) if hours > 0 else 0
    return f"{rounded(round(hours * 10**digits, 6)) / 10**digits:,.{max(digits, 0)}f}"


def _between(amount: Amount) -> str:
    high = _hours(amount.high, math.ceil)
    if amount.share(amount.low) < cost_words.SMALLEST:
        return f"up to {high}"
    return f"{_hours(amount.low, math.floor)} to {high}"


def _with_bar(amount: Amount, most: float) -> Html:
    return join(_between(amount), markup.span(amount.low / (most or 1), amount.high / (most or 1)))


def _figure(amount: Amount, hours: float) -> str:
    if not amount.figured_steps or not hours:
        return "no profile"
    return about(amount.value / hours)


def _stalled(amount: Amount, site: Site | None = None) -> str:
    share = (site.total if site else amount).share(amount.stalled)
    if 0 < share < 1e-5:
        return "under 0.001%"
    return f"{share:.3%}" if share < 0.01 else f"{share:.2%}"


def _days(days: Sequence[int]) -> str:
    return " to ".join(dict.fromkeys(map(show_day, (days[0], days[-1]))))


def _more(items: Sequence[object], most: int, noun: str) -> list[Html]:
    return [note(f"These are the first {most} of {count(len(items), noun)}.")] * (len(items) > most)


def _chart(now: Site, before: Site | None) -> list[Html]:
    """By day, the nodes' stalls, which are measured and do not depend on any bound."""
    sites = [now, before] if before and before.by_day else [now]
    days = sorted(day for site in sites for day in site.by_day)
    if len(days) < 2:
        return []
    width = -(-(days[-1] + 1 - days[0]) // MOST_COLUMNS)
    heaviest = sorted((c for site in sites for c in site.causes), key=lambda c: -c.amount.stalled)
    keys = list(dict.fromkeys(cause.key for cause in heaviest))[: len(COLOURS)]
    # For each column: its hours, all of its stalls, and those by each of those causes.
    columns = [[0.0] * (2 + len(keys)) for _ in range(days[0], days[-1] + 1, width)]
    for site in sites:
        shown = {cause.key: cause.stalled_by_day for cause in site.causes if cause.key in keys}
        for day, amount in site.by_day.items():
            parts = amount.hours, amount.stalled, *(shown.get(key, {}).get(day, 0) for key in keys)
            for index, hours in enumerate(parts):
                columns[(day - days[0]) // width][index] += hours
    top = max(stalled / (hours or 1) for hours, stalled, *_ in columns) or 1
    colours = [*COLOURS[: len(keys)], OTHER]

    def column(first: int, hours: float, stalled: float, *parts: float) -> Html:
        shares = (part / (hours or 1) / top for part in (*parts, max(stalled - sum(parts), 0)))
        bars = (tag("i", style=f"height:{s:.1%};background:{c}") for s, c in zip(shares, colours))
        words = f"{show_day(first)}: " + (f"{stalled / hours:.3%}" if hours else "no record")
        return tag("div", *bars, title=words, class_="before" * (first < now.days[0]))

    names = [*(name for _, name in keys), "other causes"]
    legend = (
        tag("span", tag("i", style=f"background:{colour}"), name, class_="key")
        for colour, name in zip(colours, names)
    )
    drawn = (column(days[0] + index * width, *its) for index, its in enumerate(columns))
    shaded = " The days before the range are shaded." * (len(sites) > 1)
    return [
        tag("h3", "The share of their time that nodes were stalled, by day"),
        note(f"The top of the chart is {top:.2%}.{shaded}"),
        tag("div", *drawn, class_="days", role="img", aria_label="Stalls by day and cause"),
        tag("div", *(tag("span", show_day(days[i])) for i in (0, -1)), class_="ends note"),
        tag("p", *legend, class_="note"),
    ]


def _change(now: Site, before: Site) -> str:
    if not before.days:
        return "There is no record from the time before, to compare with."
    if now.is_thin() or before.is_thin():
        return "The records are too thin to compare with the time before."
    return (
        f"Nodes were stalled for {_stalled(now.total)} of their time, against "
        f"{_stalled(before.total)} in the time before."
    )


def _comparison(now: Period, before: Period) -> list[Html]:
    if not before.site.days:
        return []

    def facts(period: Period) -> dict[str, str]:
        site, effects = period.site, period.effects
        harms = sum(map(effects.count, HARMS))
        return {
            "Days with records": _days(site.days),
            "Observed": f"{_hours(site.total.hours)} node-hours",
            "Under a class that favors": f"{site.total.share(site.favored.hours):.0%}",
            "Nodes were stalled for": _stalled(site.total) if site.total.steps else "unknown",
            "Cost": bounds(site.total) if site.total.steps else "unknown",
            "Signs of harm": f"{harms:,} in {count(sum(effects.favored.values()), 'favored step')}",
        }

    rows = [[*its, then] for its, then in zip(facts(now).items(), facts(before).values())]
    return [
        tag("h3", "Against the time before"),
        markup.table(["", "This range", "Before"], rows),
        note(
            "The two had different jobs, so a difference need not come from a change of yours. "
            "A class defers noise into its windows, so only trials show what it gains."
        ),
    ]


def _cost(now: Period, before: Period | None) -> Section:
    site, total = now.site, now.site.total
    if not total.steps:
        answer = "Nothing can be told, as no step's ranks were observed."
        why = "Records of releases up to 1.1.0 have no noise, nor has a step that only slept."
        return Section(answer, [note(why)])
    answer = (
        f"Of {_hours(total.hours)} node-hours, noise cost {_between(total)}, "
        f"which is {bounds(total)}."
    )
    if total.figured_steps:
        answer += (
            f" It cost the {count(int(total.figured_steps), 'step')} with a profile "
            f"{_figure(total, total.figured_hours)}."
        )
    if site.is_thin():
        answer += f" This is too thin to judge a site by: {count(int(total.steps), 'step')}."
    if site.in_part.steps:
        answer += (
            f" It may have cost more in {count(int(site.in_part.steps), 'step')} seen in part."
        )
    if before:
        answer += " " + _change(site, before.site)
    rows = [
        [
            name,
            _hours(its.hours),
            _with_bar(its, total.high),
            bounds(its),
            _figure(its, its.figured_hours),
            _stalled(its),
        ]
        for name, its in (("Only watched", site.watched), ("Under a class", site.favored))
        if its.steps
    ]
    columns = ["Steps", "Node-hours", "Cost in node-hours", "Share", "With a profile", "Stalled"]
    evidence = [
        markup.table(columns, rows),
        note(
            "These are bounds, and no saving to count on. The upper one is reached only by a job "
            "that waits for every stall of any rank. Steps with a profile have a figure, which "
            "need not hold for the others. Stalled is measured: it is the share of a node's time "
            "in which something kept one of its ranks from a CPU."
            + " The rows are of different jobs, so their difference is not a gain."
            * (len(rows) > 1)
        ),
    ]
    if now.effects.given_up:
        evidence.append(
            note(
                "Under a class, this is only the noise that remained. Those steps also spent "
                f"{percent(now.effects.given_up / now.effects.running)} of their time in windows "
                "and in waits for the system's work, and may have lost up to all of that."
            )
        )
    evidence += _comparison(now, before) if before else []
    return Section(answer, evidence + _chart(site, before.site if before else None))


def _causes(now: Period, before: Period | None) -> Section:
    site = now.site
    if not site.causes:
        return Section("No cause was seen.", [])
    first, outstanding = site.causes[0], [node.name for node in site.nodes if node.stands_out]
    answer = f"The most came from {first.key[1]}, on {where(first)}. "
    if outstanding and set(outstanding) == set(first.nodes[: first.main_nodes]):
        answer += "The other nodes are far quieter."
    elif outstanding:
        answer += f"Far noisier than the other nodes: {some(outstanding)}."
    else:
        answer += "No node stands out."
    then = before.site if before and before.site.total.steps else None
    earlier = {cause.key: _stalled(cause.amount, then) for cause in then.causes} if then else {}
    causes = [
        [
            join(cause.key[1], " ", tag("span", cause.key[0], class_="note kind")),
            _with_bar(cause.amount, first.amount.high),
            _figure(cause.amount, site.total.figured_hours),
            _stalled(cause.amount, site),
            *[earlier.get(cause.key, "not seen")] * bool(then),
            where(cause),
            REMEDIES[cause.remedy],
        ]
        for cause in site.causes[:MOST_ROWS]
    ]
    columns = ["Cause", "Cost in node-hours", "With a profile", "Stalled"]
    columns += ["Stalled before"] * bool(then) + ["Where", "Remedy"]
    present = {cause.key for cause in site.causes}
    gone = [cause.key[1] for cause in (then.causes if then else []) if cause.key not in present]
    worst = site.nodes[0].stalled if site.nodes else 0
    nodes = [
        [
            tag("span", node.name, class_="bad" * node.stands_out),
            join(percent(node.stalled), markup.span(0, node.stalled / (worst or 1))),
            node.chief[1],
            _hours(node.hours),
        ]
        for node in site.nodes[: min(len(outstanding) + FURTHER_NODES, 2 * MOST_ROWS)]
    ]
    return Section(
        answer,
        [
            markup.table(columns, causes),
            note("Causes overlap, so their bounds can add up to more than the whole."),
            *_more(site.causes, MOST_ROWS, "cause"),
            *([note(f"Seen before, and no longer: {some(gone)}.")] if gone else []),
            tag("h3", "The noisiest nodes"),
            markup.table(["Node", "Time stalled", "Chief cause", "Hours of its steps"], nodes),
            note(
                f"The median of {count(len(site.nodes), 'node')} was stalled for "
                f"{percent(site.median_stalled)} of the time. A node stands out at {STANDS_OUT} "
                "times that, if it is 0.5% or more."
            ),
        ],
    )


def _programs(now: Period, before: Period | None) -> Section:
    programs = now.site.programs
    if not programs:
        return Section("No program was observed.", [])
    then = {each.name: _stalled(each.amount) for each in before.site.programs} if before else {}
    rows = [
        [
            name,
            " to ".join(f"{size:,}" for size in dict.fromkeys(sizes)),
            f"{amount.steps:,.0f}" + " (too thin)" * (amount.steps < FEWEST_STEPS),
            _with_bar(amount, programs[0].amount.high),
            bounds(amount),
            _figure(amount, amount.figured_hours),
            _stalled(amount),
            *[then.get(name, "not seen")] * bool(then),
        ]
        for name, amount, sizes in programs[:MOST_ROWS]
    ]
    columns = [
        "Program",
        "Nodes",
        "Steps",
        "Cost in node-hours",
        "Share",
        "With a profile",
        "Stalled",
    ]
    worst = [f"{each.name} ({bounds(each.amount)})" for each in programs[:3]]
    return Section(
        f"The most node-hours are at stake in {some(worst)}.",
        [
            markup.table(columns + ["Stalled before"] * bool(then), rows),
            *_more(programs, MOST_ROWS, "program"),
        ],
    )


def _finding(group: Group) -> Html:
    thin = group["results"] < FEWEST_TRIALS
    if loses(group):
        return tag("strong", "a loss" + ", but too thin" * thin, class_="bad")
    if gains(group):
        return tag("strong", "a gain", class_="good")
    return join("too thin" if thin else "no difference shown")


def _trials(now: Period, before: Period | None) -> Section:
    groups, hours = now.trials, now.site.hours_by_size
    if not groups:
        return Section("No step had a trial, so no gain has been shown.", [])
    told = [group for group in groups if group["results"]]
    weighed = sorted(told, key=lambda g: -hours.get((g["program"], g["node_count"]), 0))
    gaining, losing = list(filter(gains, weighed)), list(filter(loses, weighed))
    thin = sum(group["results"] < FEWEST_TRIALS and not loses(group) for group in groups)
    answer = "No gain has been shown."
    if gaining:
        least, most = (pick(group["value"] for group in gaining) for pick in (min, max))
        factors = " to ".join(dict.fromkeys(f"{value:.3f}" for value in (least, most)))
        answer = f"Under a class, {named(gaining)} ran {factors} times as fast as plain."
    answer += f" Slower than plain: {named(losing)}." if losing else ""
    if level := len(groups) - len(gaining) - len(losing) - thin:
        answer += f" No difference shows for {level:,} of {len(groups):,} programs and sizes."
    if thin:
        answer += f" The trials are too thin for {thin:,} of {len(groups):,} programs and sizes."

    def key(group: Group) -> tuple[str, str, int]:
        return group["program"], group["class"], group["node_count"]

    def figures(group: Group) -> str:
        return str(Estimate(group["value"], group["low"], group["high"]))

    # No loss is dropped to make room for a gain.
    shown = sorted(sorted(weighed, key=lambda g: not loses(g))[:MOST_TRIAL_ROWS], key=key)
    left, right = (
        pick([1.0, *(g[end] for g in shown)]) for pick, end in ((min, "low"), (max, "high"))
    )
    then = {key(g): figures(g) for g in before.trials if g["results"]} if before else {}

    def row(group: Group) -> list[str]:
        places = ((each - left) / (right - left or 1) for each in (group["low"], group["high"], 1))
        return [
            group["program"],
            f"{group['node_count']:,}",
            group["class"],
            f"{group['results']:,} of {group['trials']:,}",
            join(figures(group), markup.span(*places)),
            _finding(group),
            *[then.get(key(group), "no result")] * bool(then),
        ]

    columns = ["Program", "Nodes", "Class", "Results", "Speed-up (95% interval)", "Finding"]
    results, tried = (sum(group[what] for group in groups) for what in ("results", "trials"))
    return Section(
        answer,
        [
            markup.table(columns + ["Before"] * bool(then), list(map(row, shown))),
            note(
                f"Of {count(tried, 'trial')}, {results:,} had a result. The mark is the speed "
                f"of a plain job. A gain needs {FEWEST_TRIALS} results, and holds only for that "
                "program and size. Where a class makes no difference, up to one row in 40 shows a "
                "gain by chance, and as many a loss."
            ),
            *_more(told, MOST_TRIAL_ROWS, "row"),
        ],
    )


def _harm(now: Period, before: Period | None) -> Section:
    effects, favored = now.effects, sum(now.effects.favored.values())
    words = {
        class_effects.LOSS: "ran slower in a trial",
        class_effects.HINDERED: "waited for system work",
        class_effects.OUT_OF_STEP: "ran out of step",
        class_effects.STARVED: "kept the system's work waiting for seconds",
        class_effects.NEIGHBOUR: "lost time to a neighbour's priority",
    }
    found = [f"{count(n, 'step')} {words[sign]}" for sign in HARMS if (n := effects.count(sign))]
    certain = any(effects.count(sign) for sign in HARMS if sign != LOSS) or any(
        loses(group) and group["results"] >= FEWEST_TRIALS for group in now.trials
    )
    if found:
        answer = f"{'Yes' if certain else 'Perhaps'}: {some(found, len(found))}."
        answer += f" In all, {count(favored, 'step')} had a class that favors."
    elif favored:
        answer = f"The records show no harm in {count(favored, 'favored step')}."
        if not any(group["results"] for group in now.trials):
            answer += " Without a trial's result, they cannot show that none ran slower."
    else:
        answer = "No recorded step was favored, and none shows harm from a neighbour."
    if effects.unchecked:
        answer += f" The records of {count(effects.unchecked, 'step')} are not enough to tell."
    rows = [
        [
            meaning,
            f"{sign.count():,}",
            *([f"{before.effects.count(name):,}"] if before else []),
            some([program for program, _ in sign.by_program.most_common()]),
            ", ".join(sign.worst()),
        ]
        for name, meaning in SIGNS.items()
        if (sign := effects.signs[name]).count()
    ]
    columns = ["Sign", "Steps", *["Before"] * bool(before), "Programs", "The worst steps"]
    evidence = [markup.table(columns, rows)]
    if pauses := [f"{cause} ({n:,})" for cause, n in effects.pauses.most_common()]:
        evidence.append(note(f"Why nodes ran plain, with the steps: {some(pauses, MOST_ROWS)}."))
    if effects.refused:
        evidence.append(note(f"All nodes refused {count(effects.refused, 'step')}."))
    evidence.append(
        note(
            "A job that left no record is not seen here, even if it shared a node with a favored "
            "one. Up to one trial in 40 shows a loss by chance. For one job's report, name its "
            "files: cosched report DIR/*/JOB.*"
        )
    )
    return Section(answer, evidence)


def _next(now: Period, _: Period | None) -> Section:
    advice = site_advice.advise(now)
    items = (
        tag("li", tag("strong", what), " ", why, *[markup.verbatim([policy])] * bool(policy))
        for what, why, policy in advice
    )
    evidence = [tag("ol", *items)]
    if any(each.policy for each in advice):
        evidence.append(note("After any change to the policy, run cosched check."))
    return Section(" ".join(each.what for each in advice[:3]), evidence)


def _sources(site: Site, listing: Listing) -> list[Html]:
    facts = [
        f"The steps ran for {_hours(site.recorded_hours)} node-hours, and their ranks were "
        f"observed for {_hours(site.total.hours)}. Steps that overlapped on a node share its time, "
        "and a batch script that only waited has none of it."
    ]
    if site.summed.steps:
        facts.append(
            f"For {count(int(site.summed.steps), 'step')} with {_hours(site.summed.hours)} "
            "node-hours, only the summaries were read. Their upper bound assumes that nodes never "
            "stall together, and uses no profile, so their own reports can give narrower bounds."
        )
    if site.in_part.steps:
        facts.append(
            f"In {count(int(site.in_part.steps), 'step')} with {_hours(site.in_part.hours)} "
            "node-hours, a node left no record or was hardly seen. Their upper bound is that of "
            "the other nodes."
        )
    if listing.copies:
        facts.append(f"Left out as copies of other records: {count(listing.copies, 'file')}.")
    if listing.damaged:
        facts.append(f"Left out as damaged: {count(listing.damaged_count, 'file')}, such as these.")
    damaged = [markup.verbatim(listing.damaged)] * bool(listing.damaged)
    return [tag("h2", "What this rests on"), *map(note, facts), *damaged]


QUESTIONS = (
    ("Cost", "What did noise cost?", _cost),
    ("Causes", "Which services and nodes caused it?", _causes),
    ("Programs", "Which programs suffer?", _programs),
    ("Gain", "What does a class gain?", _trials),
    ("Harm", "Was any job or neighbour harmed?", _harm),
    ("Next", "What should be done next?", _next),
)


def render(now: Period, before: Period | None, listing: Listing) -> tuple[list[str], str]:
    """The answers as lines of text, and the page."""
    site = now.site
    scope = f"{_days(site.days)} (UTC): {count(site.step_count, 'step')}"
    scope += f" in {count(site.record_count, 'record')}."
    if listing.damaged_count:
        scope += f" Left out as damaged: {count(listing.damaged_count, 'file')}."
    lines, brief, body = [scope], [], []
    for word, question, section in QUESTIONS:
        answer, evidence = section(now, before)
        lines.append(f"{word}: {answer}")
        brief += [tag("dt", tag("a", word, href=f"#{word.lower()}")), tag("dd", answer)]
        body.append(tag("h2", question, id=word.lower()))
        body += [tag("p", answer, class_="answer")] * (section is not _next) + list(evidence)
    head = tag("h1", "Noise and co-scheduling"), note(scope), tag("dl", *brief, class_="brief")
    title = f"report: {_days(site.days)}"
    return lines, markup.document(title, *head, *body, *_sources(site, listing))
