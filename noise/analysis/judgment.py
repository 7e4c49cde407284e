"""Whether a step was co-scheduled, which its records' summaries are enough to tell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from analysis import records, scripts, spending, trials
from analysis.records import Record

# Shares of a node's running time.
TOLERATED = 0.01  # paused or out of sync
TOLERATED_HELD_UP = 0.02
TOLERATED_RESCUES = 0.2

NO_FAULTS = ("trial", "warm-up", "suspended")


class Judgment(NamedTuple):
    """The fields are those of the report's JSON."""

    verdict: str
    schedules: list[dict[str, Any]]
    trial: dict[str, Any] | None
    fell_out: list[dict[str, Any]]
    hindered: list[dict[str, Any]]
    missing: list[str]


def _lost(record: Record) -> float:
    return spending.of_node(record)["paused"] / spending.running(record)


def _cause(record: Record) -> str:
    """That of the longest pause. Up to release 1.1.0, a record's words are about the last."""
    pauses = {cause: ns for cause, ns in (record.pauses or {}).items() if cause not in NO_FAULTS}
    longest = max(pauses, key=pauses.__getitem__, default="")
    if longest == "no daemon":
        return "coschedd died, or was told to exit"
    if record.cause and (record.cause_of == longest or len(pauses) <= 1):
        return record.cause
    if longest:
        return longest
    if record.time["out_of_sync"] > record.time["paused"]:
        return "no usable clock"
    return "a brief pause, whose cause the record does not have"


def _hindered(nodes: Sequence[Record]) -> list[dict[str, Any]]:
    """By the records' own figures, which no other part of the time caps. The worst comes first."""
    found: list[dict[str, Any]] = []
    for record in nodes:
        if not (rescues := record.rescues):
            continue
        held_up, rescued = (
            min(ns / spending.running(record), 1) for ns in (rescues.held_up, rescues.time)
        )
        if held_up > TOLERATED_HELD_UP or rescued > TOLERATED_RESCUES:
            found.append(
                {
                    "node": record.node,
                    "share": min(held_up + rescued, 1),
                    "held_up_ns": rescues.held_up,
                    "held_up_share": held_up,
                    "held_up_by": rescues.held_up_by or None,
                    "rescued_ns": rescues.time,
                    "rescued_share": rescued,
                }
            )
    return sorted(found, key=lambda each: -each["share"])


def _schedules(nodes: Sequence[Record]) -> list[dict[str, Any]]:
    """That of the most nodes comes first."""
    groups = defaultdict(list)
    for record in nodes:
        if record.period:
            groups[record.period, record.span].append(record.node)
    ordered = sorted(groups.items(), key=lambda item: -len(item[1]))
    return [
        {"period_ns": period, "span_ns": span, "nodes": names} for (period, span), names in ordered
    ]


def of_step(nodes: Sequence[Record]) -> Judgment:
    first, present = nodes[0], {record.node_index for record in nodes}
    names = records.expand(first.node_list, first.node_count)
    missing = [name for index, name in enumerate(names) if index not in present]
    fell_out = sorted((r for r in nodes if _lost(r) > TOLERATED), key=_lost, reverse=True)
    schedules, hindered = _schedules(nodes), _hindered(nodes)
    on_schedule = sum(record.time["favored"] + record.time["unfavored"] for record in nodes)
    watched = records.watched(nodes)
    verdicts = {  # the first that applies
        "watched": watched,
        "not co-scheduled": on_schedule <= TOLERATED * sum(map(spending.running, nodes)),
        "out of step": len(schedules) > 1,
        "partly co-scheduled": fell_out,
        "hindered": hindered,
        "unproven": missing,
    }
    verdict = next((name for name, applies in verdicts.items() if applies), "co-scheduled")
    doubt = (
        "the nodes were out of step"
        if len(schedules) > 1
        else "a node left no record"
        if missing
        else None
    )
    return Judgment(
        verdict,
        schedules if len(schedules) > 1 else [],
        None if watched else trials.of_step(nodes, doubt),
        [{"node": r.node, "share": _lost(r), "cause": _cause(r)} for r in fell_out],
        hindered,
        missing,
    )


def as_tried(nodes: Sequence[Record], trial: dict[str, Any] | None) -> dict[str, Any]:
    """A step as trials.summarize() takes it."""
    first = nodes[0]
    return {
        "job": first.job,
        "step": first.step,
        "program": first.program or None,
        "class": first.class_name,
        "node_count": first.node_count,
        "trial": trial,
    }


def sum_up_trials(groups: Sequence[list[Record]]) -> list[dict[str, Any]]:
    by_job = defaultdict(list)
    for nodes in groups:
        if any(record.trial for record in nodes):
            by_job[nodes[0].job].append(nodes)
    steps = [
        scripts.join(nodes, script[0]) if script else nodes
        for runs in by_job.values()
        for nodes, script in scripts.match(
            [nodes for nodes in runs if scripts.has_ranks(nodes)],
            [nodes for nodes in runs if not scripts.has_ranks(nodes)],
            lambda nodes: nodes,
        )
    ]
    return trials.summarize([as_tried(nodes, of_step(nodes).trial) for nodes in steps])
