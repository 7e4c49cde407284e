"""Bounds on what noise cost a step, from its nodes' sums alone.

They are those of bounds.py where nothing shows that nodes stalled together. So they hold the
bounds that the whole records give, and are the same for a step of one node.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from analysis import cost
from analysis.briefs import APART
from analysis.cost import AFTERMATH, NEGLIGIBLE
from analysis.overlay import MOSTLY_SYNCHRONIZED
from analysis.record_summary import BRIEF, Key, Sums

REMEDIES = ("nothing", "mend", "class", "move", "ticks", "defer", "separate")


class Cost(NamedTuple):
    """Shares of the step's time. A value is NaN where only bounds are known."""

    low: float
    value: float
    high: float
    stalled: float  # of a mean node: its timed stalls, and the brief ones of its mean rank
    causes: list[Key]
    by_cause: list[float]  # for each in turn, those four and an index into REMEDIES


def of_report(noise: dict[str, Any]) -> Cost:
    """From what cost.of_step() has made of the whole records, which leaves stalled at 0."""

    def shares(its: dict[str, Any]) -> tuple[float, float, float, float]:
        return its["low"], math.nan if its["value"] is None else its["value"], its["high"], 0

    by_cause: list[float] = []
    for cause in noise["causes"]:
        by_cause += *shares(cause["cost"]), REMEDIES.index(cause["remedy"])
    causes = [(cause["kind"], cause["name"]) for cause in noise["causes"]]
    return Cost(*shares(noise["cost_as_seen"]), causes, by_cause)


def _ticks(ticks: Sequence[tuple[Sums, int, int]], synchronized: bool) -> tuple[float, bool]:
    """As briefs.Ticks: the share of the time in some node's tick, and whether ticks are apart."""
    by_period = defaultdict(list)
    longest = total = 0.0
    for node, brief, briefs in ticks:
        period = max(node.tick_period, 1000)
        least = min(brief / node.ranks_time, 1)
        most = least * max(node.ranks_time / node.seen, 1)
        share = min(max(brief / briefs / period if briefs else 0, least), most, 1)
        by_period[period].append((node.tick_phase % period / period, share))
        longest = max(longest, share)
    for its in by_period.values():
        reach = max(phase + share for phase, share in its) - 1  # from the period before
        for phase, share in sorted(its):
            total += max(phase + share - max(phase, reach), 0) if synchronized else share
            reach = max(reach, phase + share)
    return min(total, 1), total > APART * longest


def of_sums(nodes: Sequence[Sums], length: int, watched: bool) -> Cost:
    """NODES are those that were seen. This runs for each cause of a million records."""
    time = max(node.seen for node in nodes)
    length, seen = max(length, time), sum(node.seen for node in nodes)
    ticking = all(node.tick_period for node in nodes)
    ticks: dict[Key, list[tuple[Sums, int, int]]] = defaultdict(list)
    rows: dict[Key, list[Any]] = {}
    most_of_a_rank = all_brief = 0.0
    for node in nodes:
        its_time = node.ranks_time
        ranks = max(its_time / node.seen, 1)
        most_of_a_rank = max(most_of_a_rank, node.taken / ranks)
        all_brief += sum(node.columns[BRIEF]) / ranks
        for key, taken, least, stalled, brief, briefs, realtime in zip(node.causes, *node.columns):
            free = 1.0
            if ticking and key[0] == "tick":
                ticks[key].append((node, brief, briefs))
            elif brief:
                free = (1 - brief / its_time) ** ranks if brief < its_time else 0
            if row := rows.get(key):
                row[0] += 1
                row[1] += taken
                row[2] += stalled
                row[3] += realtime
                row[4] *= free
                if least < row[5]:
                    row[5] = least
                if taken / ranks > row[6]:
                    row[6] = taken / ranks
                row[7] += brief / ranks
            else:
                rows[key] = [1, taken, stalled, realtime, free, least, taken / ranks, brief / ranks]

    synchronized = all(n.unsynchronized <= (1 - MOSTLY_SYNCHRONIZED) * n.seen for n in nodes)
    apart = False
    for key, its in ticks.items():
        cover, its_apart = _ticks(its, synchronized)
        rows[key][4], apart = 1 - cover, apart or its_apart

    by_cause: list[float] = []
    all_free, highest = 1.0, most_of_a_rank / time
    for (kind, _), (count, taken, stalled, realtime, free, least, of_a_rank, brief) in rows.items():
        all_free *= free
        high = min(max(1 - (1 - stalled / time) * free, of_a_rank / time), 1)
        if high > highest:
            highest = high
        low, remedy = min(least / length, high) if count >= len(nodes) else 0, 0
        if (high := min(AFTERMATH * high, 1)) >= NEGLIGIBLE:
            helps = watched and cost.is_deferrable(kind, taken, realtime)
            remedy = REMEDIES.index(cost.remedy_for(kind, helps, apart))
        by_cause += low, math.nan, high, min((stalled + brief) / seen, 1), remedy
    stalled = sum(node.stalled for node in nodes)
    high = min(max(1 - (1 - stalled / time) * all_free, highest), 1)
    return Cost(
        min(min(node.least for node in nodes) / length, high),
        math.nan,
        min(AFTERMATH * high, 1),
        min((stalled + all_brief) / seen, 1),
        list(rows),
        by_cause,
    )
