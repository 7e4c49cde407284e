"""Sums a ledger up by cause, node, program and day. Amounts are node-hours."""

from __future__ import annotations

import statistics
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from analysis.cost import NEGLIGIBLE
from analysis.ledger import HOUR_NS, OWN_THREADS, Ledger, Steps
from analysis.overlay import Array
from analysis.record_summary import Key
from analysis.records import MOST_NODES
from analysis.summed_cost import REMEDIES

FEWEST_STEPS = 10  # for any advice or comparison
MOVABLE = ("service", "script", "process", "user")  # the kinds that a spare core would take over
STANDS_OUT = 3  # times the median node's stalls


class Amount(NamedTuple):
    steps: float
    hours: float  # in which those steps were observed
    low: float
    high: float
    stalled: float  # measured on each node, whatever that cost its job
    figured_steps: float  # those with a profile's figure
    figured_hours: float
    value: float  # what noise cost in those hours

    def share(self, hours: float) -> float:
        return hours / (self.hours or 1)

    def figure(self) -> float:
        return self.value / (self.figured_hours or 1)


class CauseSum(NamedTuple):
    key: Key
    amount: Amount
    remedy: str  # the one that the report gives for most of its cost
    nodes: list[str]  # on which it ran, the worst first
    main_nodes: int  # how many of those stand out, or 0
    stalled_by_day: dict[int, float]


class NodeSum(NamedTuple):
    name: str
    hours: float
    stalled: float  # a share of that time
    chief: Key
    stands_out: bool


class ProgramSum(NamedTuple):
    name: str
    amount: Amount
    sizes: tuple[int, int]  # the least and the most nodes


class Site(NamedTuple):
    days: list[int]
    step_count: int
    record_count: int
    recorded_hours: float
    total: Amount
    watched: Amount
    favored: Amount
    in_part: Amount
    summed: Amount  # the steps whose whole records would have told more
    movable: Amount  # in watched steps
    spare_core: float  # the share of those steps' time that one rank of each node has
    causes: list[CauseSum]  # the worst first, as with the next two
    nodes: list[NodeSum]
    programs: list[ProgramSum]
    median_stalled: float
    by_day: dict[int, Amount]
    hours_by_size: dict[tuple[str, int], float]  # by program and node count

    def is_thin(self) -> bool:
        return self.total.steps < FEWEST_STEPS


def _terms(hours: Array, low: Array, value: Array, high: Array, stalled: Array) -> list[Array]:
    """One for each field of Amount."""
    figured = ~np.isnan(value)
    shares = 1, low, high, stalled
    figures = [figured * 1.0, hours * figured, hours * np.nan_to_num(value)]
    return [np.ones(len(hours)), *(hours * share for share in shares), *figures]


def _amount(terms: list[Array], which: Array) -> Amount:
    return Amount._make(float(term[which > 0].sum()) for term in terms)


def _grouped(groups: Array, terms: list[Array], count: int) -> Array:
    return np.array([np.bincount(groups.astype(int), term, count) for term in terms], float).T


def _outstanding(shares: dict[str, float], median: float) -> list[str]:
    least = max(STANDS_OUT * median, NEGLIGIBLE)
    return [name for name, share in shares.items() if share >= least]


def _nodes(ledger: Ledger) -> tuple[list[NodeSum], float]:
    """A job's own threads are no fault of its node."""
    keys, own = list(ledger.causes), ledger.causes[OWN_THREADS]
    stalls = {
        name: {cause: ns for cause, ns in node.stalled.items() if cause != own}
        for name, node in ledger.nodes.items()
        if node.seen
    }
    shares = {n: min(sum(its.values()) / ledger.nodes[n].seen, 1) for n, its in stalls.items()}
    median = statistics.median(shares.values()) if shares else 0
    outstanding = set(_outstanding(shares, median))
    nodes = [
        NodeSum(
            name,
            ledger.nodes[name].seen / HOUR_NS,
            shares[name],
            keys[max(its, key=its.__getitem__)],
            name in outstanding,
        )
        for name, its in stalls.items()
        if its
    ]
    return sorted(nodes, key=lambda node: (-node.stalled, node.name)), median


def _where(ledger: Ledger, cause: int) -> tuple[list[str], int]:
    shares = {
        n: its.stalled.get(cause, 0) / its.seen for n, its in ledger.nodes.items() if its.seen
    }
    main = _outstanding(shares, statistics.median(shares.values()))
    return sorted(filter(shares.get, shares), key=lambda name: -shares[name]), len(main)


def _causes(ledger: Ledger, steps: Steps) -> tuple[list[CauseSum], Amount]:
    """Also what the causes that a spare core would take over cost watched steps."""
    keys, count, step_count = list(ledger.causes), len(ledger.causes), len(steps.day)
    days, day_of = np.unique(steps.day, return_inverse=True)
    sums, by_day = np.zeros((count, len(Amount._fields))), np.zeros((count, len(days)))
    remedies, movable = np.zeros((count, len(REMEDIES))), np.zeros((4, step_count))
    is_movable = np.array([kind in MOVABLE for kind, _ in keys])
    for part in ledger.by_cause(steps):
        hours, shares = ledger.hours[part.step], (part.low, part.value, part.high, part.stalled)
        sums += _grouped(part.cause, _terms(hours, *shares), count)
        for table, column, share in (
            (by_day, day_of[part.step], part.stalled),
            (remedies, part.remedy.astype(int), part.high),
        ):
            cells = part.cause * table.shape[1] + column
            table += np.bincount(cells, hours * share, table.size).reshape(table.shape)
        for row, share in zip(movable, shares):
            row += np.bincount(part.step, np.nan_to_num(share) * is_movable[part.cause], step_count)
    # The causes' costs can add up to more than the step's, and no figure stays no figure.
    movable = np.minimum(movable, [steps.low, steps.value, steps.high, steps.stalled])
    moved = _amount(_terms(ledger.hours, *movable), steps.watched)
    causes = [
        CauseSum(
            keys[index],
            amount,
            REMEDIES[remedies[index].argmax()],
            *_where(ledger, index),
            dict(zip(days.astype(int).tolist(), by_day[index].tolist())),
        )
        for index, amount in enumerate(map(Amount._make, sums.tolist()))
        if amount.stalled
    ]
    return sorted(causes, key=lambda cause: -cause.amount.high), moved


def _programs(
    ledger: Ledger, steps: Steps, terms: list[Array]
) -> tuple[list[ProgramSum], dict[tuple[str, int], float]]:
    names = list(ledger.programs)
    codes = (steps.program * (MOST_NODES + 1) + steps.node_count).astype(int)
    pairs, pair_of = np.unique(codes, return_inverse=True)
    by_size: dict[tuple[str, int], float] = {}
    sizes = defaultdict(list)
    for pair, hours in zip(pairs.tolist(), np.bincount(pair_of, ledger.hours).tolist()):
        name, size = names[pair // (MOST_NODES + 1)], pair % (MOST_NODES + 1)
        by_size[name, size] = hours
        sizes[name].append(size)
    amounts = map(Amount._make, _grouped(steps.program, terms, len(names)).tolist())
    programs = [
        ProgramSum(name, amount, (min(sizes[name]), max(sizes[name])))
        for name, amount in zip(names, amounts)
        if amount.steps
    ]
    return sorted(programs, key=lambda program: -program.amount.high), by_size


def of_ledger(ledger: Ledger) -> Site:
    steps, hours = ledger.steps(), ledger.hours
    terms = _terms(hours, steps.low, steps.value, steps.high, steps.stalled)

    summed = (steps.node_count > 1) | (steps.profiled > 0)
    summed[list(ledger.narrowed)] = False
    days, day_of = np.unique(steps.day, return_inverse=True)
    by_day = map(Amount._make, _grouped(day_of, terms, len(days)).tolist())
    causes, movable = _causes(ledger, steps)
    nodes, median = _nodes(ledger)
    programs, by_size = _programs(ledger, steps, terms)
    return Site(
        days=sorted(ledger.days),
        step_count=ledger.step_count,
        record_count=ledger.record_count,
        recorded_hours=ledger.recorded_hours,
        total=_amount(terms, np.ones(len(hours))),
        watched=_amount(terms, steps.watched),
        favored=_amount(terms, 1 - steps.watched),
        in_part=_amount(terms, steps.in_part),
        summed=_amount(terms, summed),
        movable=movable,
        spare_core=movable.share(float((hours * steps.watched / steps.ranks).sum())),
        causes=causes,
        nodes=nodes,
        programs=programs,
        median_stalled=median,
        by_day=dict(zip(days.astype(int).tolist(), by_day)),
        hours_by_size=by_size,
    )
