"""Says what noise cost a step, who caused it, and what to do about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from analysis.quantity import show_time

MOST_CAUSES, MOST_NODES = 5, 3
SMALLEST = 1e-4
WORTH_A_LINE = 0.001  # for any cause but the first
WIDE = 0.02  # between the bounds
MOSTLY_SEEN = 0.9
CLEAR_SPELL = 0.01  # of its time; a cause that takes less only drifts across a spell's threshold

REMEDIES = {
    "mend": "Mend it, or move it off the ranks' CPUs.",
    "move": "Move it off the ranks' CPUs.",
    "class": "A class that favors the job would defer it.",
    "ticks": "Align the nodes' ticks; see cosched ticks.",
    "defer": "It is the job's own: give it a CPU, or Defer it if no rank waits for it.",
    "separate": "Give the step CPUs of its own.",
    "nothing": "There is nothing to do.",
}
TIMINGS = {
    "together": "The nodes mostly stall together, so more nodes would add little.",
    "in turn": "The nodes stall in turn, so more nodes would lose more.",
    "assumed in turn": "The nodes had no common clock, so this assumes that they stall in turn.",
}


def percent(share: float, rounded: Callable[[float], int] = round) -> str:
    if share < SMALLEST:
        return f"under {SMALLEST:.2%}"
    digits = 0 if share >= 0.1 else 1 if share >= 0.001 else 2
    steps = rounded(round(share * 10 ** (digits + 2), 6))
    return f"{steps / 10**digits:.{digits}f}%"


def _amount(cost: dict[str, Any]) -> str:
    """Bounds are rounded outwards."""
    low, high = percent(cost["low"], math.floor), percent(cost["high"], math.ceil)
    if cost["high"] < SMALLEST:
        return high
    if cost["value"] is None:
        return f"up to {high}"
    if cost["value"] < SMALLEST:
        return f"{percent(0)} (at most {high})"
    interval = f"at most {high}" if cost["low"] < SMALLEST else f"{low} to {high}"
    return f"about {percent(cost['value'])} ({interval})"


def _time(ns: float) -> str:
    return show_time(float(f"{ns:.2g}"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Sequence[str], most: int = MOST_NODES) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _where(cause: dict[str, Any]) -> str:
    if (main := cause["main_nodes"]) > MOST_NODES:
        return f"on {main:,} nodes, led by {cause['worst_node']}"
    return f"on {some(cause['nodes'][:main] or [cause['worst_node']])}"


def _rhythm(rhythm: dict[str, Any], elapsed: int) -> str:
    spells, rate = rhythm["spells"], rhythm["stalls_per_second"]
    in_spells = rhythm["spells_ns"]
    if spells and in_spells <= elapsed * 0.6 and rhythm["stalled_ns"] > CLEAR_SPELL * in_spells:
        each = _time(rhythm["stalled_ns"] / spells)
        if spells == 1:
            return (
                f"once, for {each}, {show_time(round(rhythm['first_spell_ns'], -9))} into the step"
            )
        return f"{spells:,} times, about every {_time(rhythm['period_ns'])}, for {each} each"
    if not rate:
        return ""
    often = (
        f"{rate:,.{int(rate < 9.95)}f} a second" if rate >= 0.95 else f"every {_time(1e9 / rate)}"
    )
    return f"stalls of {_time(rhythm['mean_stall_ns'])}, {often}"


def _cause(cause: dict[str, Any], step: dict[str, Any]) -> list[str]:
    unit = f" ({cause['unit']})" if cause["unit"] not in (None, cause["name"]) else ""
    rhythm = _rhythm(cause["rhythm"], step["elapsed_ns"])
    facts = f"{cause['name']}{unit}, {_where(cause)}: {_amount(cause['cost'])}"
    facts += f"; {rhythm}." if rhythm else "."
    programs = [each["name"] for each in cause["programs"] if each["name"] != cause["name"]]
    ran = f"It ran {some(programs, len(programs))}. " if programs else ""
    remedy = REMEDIES[cause["remedy"]]
    if cause["remedy"] == "mend" and cause["deferrable"] and step["verdict"] == "watched":
        remedy = "Mend it, move it off the ranks' CPUs, or let a class defer it."
    if cause["remedy"] == "nothing" and not ran:
        return [f"{facts} {remedy}"]
    return [facts, f"  {ran}{remedy}"]


def _causes(step: dict[str, Any]) -> list[str]:
    causes = step["noise"]["causes"]
    shown = causes[:1] + [
        cause
        for cause in causes[1:MOST_CAUSES]
        if cause["cost"]["high"] >= WORTH_A_LINE or cause["taken_fraction"] >= WORTH_A_LINE
    ]
    lines = [line for cause in shown for line in _cause(cause, step)]
    if len(causes) > len(shown):
        lines.append(f"--json lists {count(len(causes) - len(shown), 'more cause')}.")
    return lines


def _gaps(step: dict[str, Any]) -> list[str]:
    """Nodes that were seen for only a part of the step, or not at all."""
    noise = step["noise"]
    unseen = [each["node"] for each in noise["unseen"]]
    lines = []
    if noise["cost_as_seen"] and unseen:
        lines.append(f"Seen only in part, or not at all: {some(unseen)}")
    elif noise["cost_as_seen"] and noise["seen_share"] < MOSTLY_SEEN:
        lines.append(f"The ranks were seen for {percent(noise['seen_share'])} of the step.")
    if step["verdict"] == "watched":
        lines += [f"{n['node']}: {n['cause']}" for n in noise["unseen"] if n["cause"]][:1]
    return lines


def _notes(step: dict[str, Any]) -> list[str]:
    noise, lines = step["noise"], []
    cost, imbalance = noise["cost_as_seen"], noise["imbalance"]
    if noise["asleep_fraction"] > 0.5:
        lines.append("The ranks mostly slept, so these are their waits for a CPU after wake-ups.")
    if noise["masked"]:
        lines.append("These causes hide each other, so much is saved only once several are gone.")
    if noise["timing"] and cost["high"] >= WORTH_A_LINE:
        lines.append(TIMINGS[noise["timing"]])
    if not imbalance and cost["high"] - cost["low"] > WIDE and step["verdict"] == "watched":
        least = f"as little as {percent(cost['low'], math.floor)}"
        lines.append(
            f"The cost may be {least if cost['low'] >= SMALLEST else 'far less'}. For a figure, "
            f"run an MPI job with --cosched={step['class']},profile."
        )
    return lines


def _answer(step: dict[str, Any]) -> str:
    noise = step["noise"]
    if not (cost := noise["cost_as_seen"]):
        return "Nothing can be told about this step's noise, as its ranks were hardly seen to run."
    subject = "Noise" if step["verdict"] == "watched" else "The noise that remained"
    sentence = f"{subject} cost this step {_amount(cost)} of its time"
    if step["missing"] or noise["unseen"]:
        sentence += " on the nodes that were seen, and may have cost more on the others"
    if not noise["causes"] or cost["high"] < SMALLEST:
        return f"{sentence}."
    first = noise["causes"][0]
    return f"{sentence}. The most came from {first['name']}, {_where(first)}."


def _details(step: dict[str, Any]) -> list[str]:
    if not step["noise"]["cost_as_seen"]:
        return _gaps(step)
    lines = []
    if (imbalance := step["noise"]["imbalance"]) and imbalance["dominates"]:
        lines.append(
            f"The job's own imbalance matters more: it cost about {percent(imbalance['cost'])}. "
            f"The slowest rank is {imbalance['rank']}, on {imbalance['node']}."
        )
    return lines + _causes(step) + _notes(step) + _gaps(step)


def watched(step: dict[str, Any], heading: str) -> list[str]:
    """An answer comes first, but the lack of one does not."""
    first, second = (_answer(step), heading)[:: 1 if step["noise"]["cost_as_seen"] else -1]
    return [first, *(f"  {line}" for line in [second, *_details(step)])]


def remaining(step: dict[str, Any]) -> list[str]:
    """For a step under a class that favors it."""
    if not step["noise"]:
        return []
    return [f"  {_answer(step)}", *(f"    {line}" for line in _details(step))]
