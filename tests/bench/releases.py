"""The checkout and the last release, each in its turn on one lab."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bench import usage
from bench.table import Row
from lab import Lab, paths, release
from lab.install import install_cosched

CHECKOUT, LAST = "checkout", release.LAST
BOTH = [CHECKOUT] if os.environ.get("BENCH_RELEASE") == "no" else [CHECKOUT, LAST]
# The sample's class90 in the last release, whose windows are fixed by default.
LAST_CLASS = "last90"
LAST_CLASS_LINE = f"ClassName={LAST_CLASS} Window=elastic\n"


def source(name: str) -> Path:
    return release.source(name) if name == LAST else paths.CHECKOUT


def install(name: str) -> None:
    release.install(name) if name == LAST else install_cosched()


def use(lab: Lab, name: str) -> None:
    """Install that one on a lab that is as new."""
    lab.reset()
    usage.end_daemons(lab)  # one that is exiting still holds its tracepoints
    install(name)


def _swap(lab: Lab, name: str) -> None:
    hosts = ["head", *lab.nodes]
    usage.end_daemons(lab, hosts)
    for host in hosts:
        shutil.rmtree(lab.path(host, "/run/cosched"), ignore_errors=True)
    install(name)
    lab.start_ptp_master(lab.policy_path.read_text())


@contextmanager
def last_with_ptp(lab: Lab) -> Iterator[None]:
    """For a lab with a PTP master. Unlike use(), this keeps its files and its other processes."""
    _swap(lab, LAST)
    try:
        yield
    finally:
        _swap(lab, CHECKOUT)


def labelled(name: str, rows: Iterable[Row]) -> Iterator[Row]:
    """The last release's rows are there for comparison, and have no targets."""
    for row in rows:
        if name == LAST:
            yield replace(
                row, measure=f"{row.measure}, {LAST}", at_most=math.inf, at_least=-math.inf
            )
        else:
            yield row
