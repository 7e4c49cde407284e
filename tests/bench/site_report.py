"""cosched report --html on a month of a site, from generated records."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import generated_site
from bench.estimate import exact
from bench.table import Row
from lab import LabError, paths

RECORDS = int(os.environ.get("COSCHED_SITE_RECORDS", 10**6))
BYTES_EACH = 16 << 10  # on the disk, at most
FEWER_DAYS = 6
BARE = """
import json, os, sys
for folder in sys.argv[1:]:
    for entry in os.scandir(folder):
        with open(entry, "rb") as file:
            json.loads(file.readline()[:-2] + b"}")
"""


class Used(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float
    said: list[str]


def _python(*words: str | Path) -> Used:
    command = ["/usr/bin/time", "-f", "%e %U %S %M", sys.executable, *map(str, words)]
    *said, last = subprocess.run(
        command, capture_output=True, check=True, text=True
    ).stderr.splitlines()
    seconds, user, system, kib = map(float, last.split())
    return Used(seconds, user + system, kib / 1024, said)


def _page(days: Sequence[Path], page: Path) -> Used:
    return _python(paths.CHECKOUT / "noise/cosched-analyze.py", "verdict", *days, "--html", page)


def month() -> Iterator[Row]:
    """the page for a month of generated records; $COSCHED_SITE_RECORDS of them, or a million"""
    with tempfile.TemporaryDirectory(prefix="cosched-site-", dir="/var/tmp") as name:
        folder, page = Path(name, "records"), Path(name, "site.html")
        if shutil.disk_usage(name).free < RECORDS * BYTES_EACH:
            raise LabError(f"/var/tmp needs {RECORDS * BYTES_EACH / 1e9:.0f} GB for the records")
        generated_site.write(folder, RECORDS)
        days = sorted(folder.iterdir())
        fewer_records = sum(len(os.listdir(day)) for day in days[:FEWER_DAYS])
        whole, fewer = _page([folder], page), _page(days[:FEWER_DAYS], page)
        bare = _python("-c", BARE, *days)
    yield Row(f"Time, {RECORDS:,} records", exact(whole.seconds), "s", at_most=300)
    yield Row("CPU time", exact(whole.cpu_seconds), "s")
    yield Row("Memory", exact(whole.mib), "MiB", at_most=2048)
    yield Row("Lines of progress", exact(len(whole.said)), "", at_least=whole.seconds // 30)
    growth = whole.cpu_seconds / RECORDS / (fewer.cpu_seconds / fewer_records)
    yield Row(f"CPU time a record / that for {fewer_records:,}", exact(growth), "×", at_most=1)
    yield Row(
        "CPU time / that of only parsing each first line",
        exact(whole.cpu_seconds / bare.cpu_seconds),
        "×",
    )
