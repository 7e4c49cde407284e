"""Where a disk's completions arrive."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path


def _interrupts() -> dict[tuple[str, int], int]:
    """The count of each device's interrupt on each CPU."""
    header, *lines = Path("/proc/interrupts").read_text().splitlines()
    cpus = [int(number) for number in re.findall(r"\d+", header)]
    return {
        (name, cpu): int(count)
        for name, *counts in map(str.split, lines)
        if name[0].isdigit()
        for cpu, count in zip(cpus, counts)
    }


def interrupt_cpu(folder: Path) -> int:
    """The CPU that takes most interrupts of one device while this process writes to that folder."""
    before = _interrupts()
    with tempfile.TemporaryFile(dir=folder) as file:
        for _ in range(50):
            os.write(file.fileno(), b".")
            os.fsync(file.fileno())
    after = _interrupts()
    return max(after, key=lambda source: after[source] - before.get(source, 0))[1]
