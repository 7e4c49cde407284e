"""What noise cost a step, who caused it and where: "noise" in the report's JSON."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from analysis import bounds, briefs, figure
from analysis.noise_record import Cause, Noise
from analysis.overlay import Array, Overlay
from analysis.records import Record

LEAST_SEEN = 0.25  # of the step, for a node to count; and of that time, for a profile
LEAST_SEEN_NS = 10**8  # in less time, a step does little but start
WHOLLY_SEEN, SEEN_MARGIN_NS = 0.9, 2 * 10**9  # against the node that was seen the longest
NEGLIGIBLE = 0.005
LEAST_IMBALANCE = 0.02
MOST_PROGRAMS = 4
AFTERMATH = 1.1  # upper ends allow for what follows a stall unseen, such as refilling the caches

# By kind. "class" stands only where priority would defer the cause, and no class does so yet.
REMEDIES = {
    "service": ("mend",),
    "script": ("mend",),
    "process": ("mend",),
    "kernel-thread": ("class", "move"),
    "interrupt": ("move",),
    "tick": ("ticks",),
    "helper": ("defer",),
    "job": ("separate",),
    "user": ("class", "separate"),
    "unknown": ("class",),
}
DEFERRABLE = ("service", "script", "process", "kernel-thread", "user", "unknown")


def least_seen(length: int) -> float:
    return max(LEAST_SEEN * length, LEAST_SEEN_NS)


def wholly_seen(best: int, length: int) -> float:
    """For how long a node must have been seen, if one was for BEST."""
    return max(min(WHOLLY_SEEN * best, best - SEEN_MARGIN_NS), least_seen(length))


def _unseen(nodes: Sequence[Record], length: int) -> list[dict[str, Any]]:
    best = max((record.noise.seen for record in nodes if record.noise), default=0)
    enough = wholly_seen(best, length)
    return [
        {"node": record.node, "seen_share": min(seen / length, 1), "cause": record.cause or None}
        for record in nodes
        if (seen := record.noise.seen if record.noise and record.noise.ranks_time else 0) < enough
    ]


def _rhythm(cause: Cause, noise: Noise) -> dict[str, Any]:
    """On one node. Brief stalls are counted for a mean rank."""
    timed = cause.stalled * noise.ranks_time >= cause.brief * noise.seen
    count, time = (cause.stalls, cause.stalled) if timed else (cause.briefs, cause.brief)
    apart = max(cause.last_spell - cause.first_spell, 0)
    return {
        "stalls_per_second": count / (noise.seen if timed else noise.ranks_time) * 1e9,
        "mean_stall_ns": time // count if count else None,
        "stalled_ns": cause.stalled,
        "spells": cause.spells,
        "spells_ns": cause.spells_time,
        "first_spell_ns": max(cause.first_spell - noise.start, 0) if cause.spells else None,
        "period_ns": apart // (cause.spells - 1) if cause.spells > 1 else None,
    }


def _main_nodes(harm: Array, union: float) -> int:
    """How many nodes stand out, or all on which there is any harm if none does."""
    outstanding = harm >= harm.max() / 5
    explains = harm[outstanding].sum() >= min(harm.sum(), union) / 2
    return int((outstanding if explains else harm > 0).sum())


def is_deferrable(kind: str, taken: int, realtime: int) -> bool:
    return kind in DEFERRABLE and 2 * realtime < taken


def remedy_for(kind: str, class_helps: bool, ticks_apart: bool) -> str:
    helps = {"class": class_helps, "ticks": ticks_apart}
    return next((r for r in REMEDIES.get(kind, ()) if helps.get(r, True)), "nothing")


def _cause(
    overlay: Overlay, column: int, harm: Array, high: float, names: Sequence[str]
) -> dict[str, Any]:
    (kind, name), entries = overlay.causes[column], overlay.entries[column]
    ordered = sorted(entries, key=lambda entry: -harm[entry[0]])
    worst_row, worst = ordered[0]
    programs: Counter[str] = Counter()
    for _, cause in entries:
        programs.update(cause.programs)
    nodes = list(dict.fromkeys(names[row] for row, cause in ordered if cause.taken))
    taken = sum(cause.taken for _, cause in entries)
    return {
        "name": name,
        "kind": kind,
        "unit": worst.unit or None,
        "nodes": nodes,
        "main_nodes": min(_main_nodes(harm, high * overlay.time), len(nodes)),
        "worst_node": names[worst_row],
        "taken_fraction": min(taken / sum(node.ranks_time for node in overlay.nodes), 1),
        "rhythm": _rhythm(worst, overlay.nodes[worst_row]),
        "programs": [{"name": n, "time_ns": ns} for n, ns in programs.most_common(MOST_PROGRAMS)],
        "deferrable": is_deferrable(kind, taken, sum(c.realtime for _, c in entries)),
    }


def _remedy(cause: dict[str, Any], watched: bool, ticks_apart: bool, masked: bool) -> str:
    value = cause["cost"]["value"]
    if (cause["bounds"]["high"] if value is None or masked else value) < NEGLIGIBLE:
        return "nothing"
    return remedy_for(cause["kind"], watched and cause["deferrable"], ticks_apart)


def _imbalance(ranks: figure.Ranks, overlay: Overlay, names: Sequence[str]) -> dict[str, Any]:
    profiled = min(ranks.profile.time / 1000 / overlay.time, 1)
    return {
        "cost": max(ranks.most - float(ranks.work.mean()), 0) * profiled,
        "rank": int(ranks.number[ranks.busiest]),
        "node": names[ranks.node[ranks.busiest]],
    }


def _estimate(overlay: Overlay, names: Sequence[str], watched: bool) -> dict[str, Any]:
    nodes, limits = overlay.nodes, bounds.find(overlay)
    found = figure.Figure(limits.low, np.full(len(limits.low), math.nan), limits.high)
    timed, imbalance = overlay.stalled, None
    profiles = [p for n in nodes if (p := n.profile) and p.ranks and p.time >= LEAST_SEEN * n.seen]
    if len(profiles) == len(nodes):
        ranks = figure.Ranks(profiles)
        found, imbalance = figure.find(overlay, ranks, limits), _imbalance(ranks, overlay, names)
        imbalance["dominates"] = bool(imbalance["cost"] > max(found.value[-1], LEAST_IMBALANCE))
        # Where slack absorbs every stall, the node that has the most of them is still the worst.
        timed = timed * np.maximum(figure.beyond_slack(overlay, ranks), 0.01)
    harm = timed + overlay.brief / overlay.ranks[:, None]

    def costs(index: int) -> dict[str, Any]:
        low, value, high = (float(each[index]) for each in found)
        high, most = (min(AFTERMATH * each, 1) for each in (high, float(limits.high[index])))
        return {
            "cost": {"low": low, "value": None if math.isnan(value) else value, "high": high},
            "bounds": {"low": float(limits.low[index]), "high": most},
        }

    causes = [
        {**_cause(overlay, column, harm[:, column], limits.high[column], names), **costs(column)}
        for column, entries in enumerate(overlay.entries)
        if any(cause.taken for _, cause in entries)
    ]
    causes.sort(key=lambda each: (-(each["cost"]["value"] or 0), -each["bounds"]["high"]))
    # Each of several causes can stall the job so often that the loss of one would save little.
    saved = sum(each["cost"]["value"] or 0 for each in causes)
    masked = bool(saved < found.value[-1] / 2 and found.value[-1] >= NEGLIGIBLE)
    ticks_apart = briefs.ticks_apart(overlay)
    ranks_time = sum(node.ranks_time for node in nodes)
    return {
        "taken_fraction": min(sum(node.taken for node in nodes) / ranks_time, 1),
        "asleep_fraction": min(sum(node.asleep for node in nodes) / ranks_time, 1),
        **costs(-1),
        "worst_node": names[int(harm.sum(1).argmax())] if causes else None,
        "timing": limits.timing,
        "imbalance": imbalance,
        "masked": masked,
        "causes": [{**c, "remedy": _remedy(c, watched, ticks_apart, masked)} for c in causes],
    }


def of_step(nodes: Sequence[Record], missing: bool, watched: bool) -> dict[str, Any]:
    length = max(max(record.length() - record.suspended() for record in nodes), 1)
    seen = [
        (record, record.noise)
        for record in nodes
        if record.noise and record.noise.ranks_time and record.noise.seen >= least_seen(length)
    ]
    result: dict[str, Any] = {
        **dict.fromkeys(("taken_fraction", "asleep_fraction")),
        "cost": dict.fromkeys(("low", "value", "high")),
        "bounds": dict.fromkeys(("low", "high")),
        **dict.fromkeys(("cost_as_seen", "worst_node", "timing", "imbalance")),
        "seen_share": min(max((r.noise.seen for r in nodes if r.noise), default=0) / length, 1),
        "unseen": _unseen(nodes, length),
        "masked": False,
        "causes": [],
    }
    if not seen:
        return result
    first = max((record for record, _ in seen), key=Record.length)
    overlay = Overlay([noise for _, noise in seen], first.start, first.start + first.length())
    result.update(_estimate(overlay, [record.node for record, _ in seen], watched))
    result["cost_as_seen"] = result["cost"]
    if missing or result["unseen"]:  # one node can stall the whole job
        result["cost"] = {"low": 0.0, "value": None, "high": 1.0}
        result["bounds"] = {"low": 0.0, "high": 1.0}
    return result
