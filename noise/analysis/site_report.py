"""Reads a site's records once, and writes its page."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np

from analysis import cost, json_file, output, records, site_page, site_sums, summed_cost, trials
from analysis.archive import Listing
from analysis.class_effects import Effects
from analysis.command import Failure, printable, say
from analysis.ledger import Ledger
from analysis.site_advice import Period

# The whole records that are read for each period. A step's own analysis counts as some more.
MOST_WHOLE, FOR_A_STEP, FOR_A_PROFILE = 5000, 2, 20
PROGRESS_S = 5


class _Progress:
    def __init__(self, what: str, total: int) -> None:
        self.what, self.total, self.done = what, total, 0
        self.said_at = time.monotonic()

    def add(self, count: int) -> None:
        self.done += count
        if time.monotonic() - self.said_at >= PROGRESS_S:
            say(f"read {self.done:,} of {self.total:,} {self.what} ({self.done / self.total:.0%})")
            self.said_at = time.monotonic()


def _worth_reading(ledger: Ledger) -> dict[int, list[str]]:
    """The steps with a profile, and then those whose bounds are the most node-hours apart."""
    steps = ledger.steps()
    counts = np.array([paths.count("\0") + 1 for paths in ledger.paths], int)
    efforts = counts + np.where(steps.profiled, FOR_A_PROFILE, FOR_A_STEP)
    worth = ledger.hours * (steps.high - steps.low) / efforts
    order = np.lexsort((-worth, -steps.profiled))
    chosen, left = {}, MOST_WHOLE
    for index in order[(counts[order] > 1) | (steps.profiled[order] > 0)].tolist():
        if efforts[index] <= left:
            chosen[index] = ledger.paths[index].split("\0")
            left -= int(efforts[index])
    return chosen


def _narrow(ledger: Ledger, listing: Listing) -> None:
    chosen = _worth_reading(ledger)
    progress = _Progress("whole records", sum(map(len, chosen.values())))
    for index, paths in chosen.items():
        nodes = []
        for path in paths:
            try:
                nodes.append(records.load(path))
            except OSError as error:
                listing.leave_out(path, f"all but its summary, as: {error.strerror}")
            except json_file.FAULTS as error:
                listing.leave_out(path, f"all but its summary, as {json_file.explain(error)}")
            progress.add(1)
        if len(nodes) == len(paths):
            noise = cost.of_step(nodes, False, records.watched(nodes))
            if noise["cost_as_seen"]:
                ledger.narrowed[index] = summed_cost.of_report(noise)


def survey(listing: Listing) -> tuple[Period, Period | None]:
    """The days that were asked for and, if they have a first, as many days before."""
    ranges = [listing.days, listing.days_before] if listing.days_before else [listing.days]
    books = [(days, Ledger(), Effects()) for days in ranges]
    progress = _Progress("summaries", listing.count())
    for run in listing.take(progress.add):
        for days, ledger, effects in books:
            if run.day in days:
                ledger.add(run)
                effects.add(run)
    if not books[0][1].step_count:
        but = f" but {listing.damaged[0]}" if listing.damaged else ""
        raise Failure(f"there is no record of those days{but}")
    periods = []
    for _, ledger, effects in books:
        ledger.close()
        _narrow(ledger, listing)
        sums = site_sums.of_ledger(ledger)
        periods.append(Period(sums, effects, trials.summarize(effects.trials)))
    return periods[0], periods[1] if len(periods) > 1 else None


def write(listing: Listing, path: Path) -> int:
    now, before = survey(listing)
    for line in listing.damaged:
        say(f"warning: left out {line}")
    if more := listing.damaged_count - len(listing.damaged):
        say(f"and {more:,} more")
    answers, page = site_page.render(now, before, listing)
    output.write(path, output.PAGE, page.encode(), 0o600)  # it names all users' programs
    if not output.standard_stream(path):
        print("\n".join(map(printable, answers)))
    return int(bool(listing.damaged))
