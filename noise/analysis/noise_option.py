"""Reads what the simulator's --noise names, and takes out the causes that --without names."""

from __future__ import annotations

import argparse
import difflib
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from analysis import records, sources
from analysis.command import Failure, say_some

if TYPE_CHECKING:
    from analysis.recorded_job import Step
    from analysis.series import Series

SIGNATURE = re.compile(r" *[\d.]+ *(\w* *:|k?Hz *$)", re.I)


class Given(NamedTuple):
    """All traces are samples of one kind of CPU, and each signature comes on top."""

    signatures: list[sources.Source]
    traces: list[Series]
    steps: list[Step]


def _has_records(place: Path) -> bool:
    """A folder with traces of ours in it is read for those."""
    if not place.is_dir():
        return bool(records.NAME.fullmatch(place.name)) and place.exists()
    paths = (
        path for depth in range(records.DEPTH + 1) for path in place.glob("*/" * depth + "*.json")
    )
    return not any(place.glob("*.noise*")) and any(records.NAME.fullmatch(p.name) for p in paths)


def _check_names(
    without: Sequence[str], known: Collection[str], parents: Mapping[str, str]
) -> None:
    """PARENTS has the cause that each program ran beneath."""
    for name in without:
        if name in known:
            continue
        if not known:
            raise Failure(
                f"--without {name}: this noise names no causes; give records or traces that do", 2
            )
        close = [each for each in sorted(known) if name and name.lower() in each.lower()]
        close += difflib.get_close_matches(name, known, 1)
        if name in parents:
            hint = f"it ran beneath {parents[name]}, so name that"
        elif close:
            hint = f"did you mean {close[0]}?"
        else:
            hint = f"the causes are {', '.join(sorted(known)[:12])}" + " and more" * (
                len(known) > 12
            )
        raise Failure(f"--without {name}: no cause has that name or unit; {hint}", 2)


def _traces(paths: list[Path], options: argparse.Namespace, notes: list[str]) -> list[Series]:
    from analysis.traces import read  # which needs numpy

    everything, bad = read(paths, options)
    if bad:
        say_some(bad[:-1])
        raise Failure(bad[-1])
    if untimed := next((series for series in everything if not series.timed), None):
        raise Failure(f"{untimed.node} does not say how long a tick is; give --ghz", 2)
    detailed = [series for series in everything if series.has_detours()]
    if not detailed:
        raise Failure("the traces hold only totals; give those of the worst nodes too")
    if len(detailed) < len(everything):
        notes.append("Every CPU is taken to be like those of the worst nodes.")
    return detailed


def read(options: argparse.Namespace, notes: list[str]) -> Given:
    specs = [t for t in options.noise if SIGNATURE.match(t) and not os.path.exists(t)]
    signatures = [sources.of_signature(text) for text in specs]
    paths = [Path(text) for text in options.noise if text not in specs]
    watched = [path for path in paths if _has_records(path)]
    others = [path for path in paths if path not in watched]
    traces = _traces(others, options, notes) if others else []
    if watched and traces:
        raise Failure("records and traces would count the same noise twice; give only one kind", 2)
    steps = []
    if watched:
        from analysis import recorded_job

        steps = recorded_job.read(watched)

    causes = [cause for step in steps for _, noise in step for cause in noise.causes]
    known = {name for cause in causes for name in (cause.name, cause.unit)}
    known |= {cause.name for series in traces for cause in series.causes}
    parents = {program: cause.name for cause in causes for program in cause.programs}
    _check_names(options.without, known - {""}, parents)
    if options.without:
        notes.append(f"Left out, as if gone: {', '.join(options.without)}.")
        traces = [series.without(options.without) for series in traces]
    return Given(signatures, traces, steps)
