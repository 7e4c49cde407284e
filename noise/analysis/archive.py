"""Finds a site's records by their days and steps, and reads one step's summaries at a time."""

from __future__ import annotations

import argparse
import contextlib
import datetime
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from analysis import json_file, record_summary, records, scripts
from analysis.command import MOST_SAID
from analysis.record_summary import Sums
from analysis.records import Record

DAY_NS = 86400 * 10**9
EPOCH, LAST_DAY = datetime.date(1970, 1, 1).toordinal(), datetime.date.max.toordinal()


def _day_named(name: str) -> int:
    """Days are ordinals of the calendar, and 0 stands for none."""
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", name):
            return datetime.date.fromisoformat(name).toordinal()
    return 0


def day(text: str) -> int:
    if (found := _day_named(text)) < EPOCH:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2026-03-31")
    return found


def show_day(ordinal: int) -> str:
    return datetime.date.fromordinal(ordinal).isoformat()


class Run(NamedTuple):
    """One run of one step. Its lists have an entry for each node that left a record."""

    nodes: list[Record]
    sums: list[Sums | None]
    paths: list[str]
    day: int  # on which its last node ended


class Listing:
    """The files of the days that were asked for, and of as many days before them."""

    def __init__(self, places: Sequence[Path], since: int | None, until: int | None) -> None:
        self.damaged: list[str] = []  # the first few
        self.damaged_count = self.copies = 0
        self._files: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._folders: list[tuple[int, str]] = []
        for place in places:
            if place.is_file():
                self._add(_day_named(place.parent.name), str(place))
            elif self._is_undated(str(place)):
                for path in records.find(str(place), enters=self._is_undated):
                    self._add(0, path)

        last = until or max(self._folders, default=(datetime.date.today().toordinal(), ""))[0]
        self.days = range(since or 1, (until or LAST_DAY) + 1)
        self.days_before = range(since - max(last + 1 - since, 1), since) if since else range(1, 1)
        wanted = range(self.days_before.start, self.days.stop)
        for dated, folder in self._folders:
            if dated in wanted:
                for path in records.find(folder):
                    self._add(dated, path)
        # A step's nodes can end on either side of midnight.
        for dated, folder in self._folders:
            if dated in (wanted.start - 1, wanted.stop):
                for path in records.find(folder):
                    if self._step_of(path) in self._files:
                        self._add(dated, path)

    def _is_undated(self, folder: str) -> bool:
        """A day's folder is put by, until it is known which days are wanted."""
        if dated := _day_named(os.path.basename(folder)):
            self._folders.append((dated, folder))
        return not dated

    @staticmethod
    def _step_of(path: str) -> str:
        return ".".join(path.rpartition("/")[2].split(".", 2)[:2])

    def _add(self, dated: int, path: str) -> None:
        self._files[self._step_of(path)].append((dated, path))

    def count(self) -> int:
        return sum(map(len, self._files.values()))

    def has_several_jobs(self) -> bool:
        jobs = (job for step in self._files if (job := step.partition(".")[0]).isdecimal())
        first = next(jobs, None)
        return any(job != first for job in jobs)

    def leave_out(self, path: str, cause: str) -> None:
        self.damaged_count += 1
        if len(self.damaged) < MOST_SAID:
            self.damaged.append(f"{path}: {cause}")

    def _read(self, files: Sequence[tuple[int, str]]) -> Iterator[Run]:
        found: dict[tuple[Any, ...], tuple[record_summary.Summary, str, int]] = {}
        for dated, path in files:
            try:
                summary = record_summary.read(path)
            except OSError as error:
                self.leave_out(path, str(error.strerror))
            except json_file.FAULTS as error:
                self.leave_out(path, json_file.explain(error))
            else:
                record = summary.record
                dated = dated or EPOCH + (record.start + record.length()) // DAY_NS
                first = found.setdefault(record.identity(), (summary, path, dated))[0]
                if first is not summary and first == summary:
                    self.copies += 1
                elif first is not summary:
                    self.leave_out(path, records.DIFFERS)
        for nodes in records.runs([summary.record for summary, _, _ in found.values()]):
            summaries, paths, days = zip(*(found[record.identity()] for record in nodes))
            yield Run(nodes, [summary.sums for summary in summaries], list(paths), max(days))

    def _take_steps(self, steps: Sequence[str], count: Callable[[int], None]) -> Iterator[Run]:
        for step in steps:
            files = self._files.pop(step, [])
            yield from self._read(files)
            count(len(files))

    def take(self, count: Callable[[int], None]) -> Iterator[Run]:
        """The runs that had ranks. This tells COUNT of the files as it reads, and forgets them."""
        by_job = defaultdict(list)
        for step in self._files:
            by_job[step.partition(".")[0]].append(step)
        for job, steps in by_job.items():
            batch = list(self._take_steps([f"{job}.batch"], count))
            yield from (run for run in batch if run.nodes[0].only_waited is None)
            working = [run for run in batch if scripts.has_ranks(run.nodes)]
            others = self._take_steps(steps, count)
            for run, script in scripts.match(working, others, lambda run: run.nodes):
                if script:
                    nodes = scripts.join(run.nodes, script.nodes[0])
                    run = Run(nodes, run.sums + script.sums, run.paths + script.paths, run.day)
                yield run
