"""What the environment chooses: which of a benchmark's jobs run, and for how many rounds."""

from __future__ import annotations

import os
import re

from lab import LabError


def wanted(name: str) -> bool:
    return re.search(os.environ.get("BENCH_JOBS", ""), name) is not None


def rounds(default: int, least: int = 2) -> int:
    """An interval over the rounds needs two of them."""
    asked = os.environ.get("BENCH_ROUNDS") or str(default)
    if not asked.isdecimal() or int(asked) < least:
        raise LabError(f"BENCH_ROUNDS is {asked}, but this benchmark needs {least} or more")
    return int(asked)
