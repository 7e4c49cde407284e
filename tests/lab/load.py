"""How busy the machine is outside the lab. Such work is noise too, and nobody has counted it."""

from __future__ import annotations

import os
import time
from pathlib import Path

from lab import cgroups

QUIET = 0.03  # of the machine's CPU time


def _used_s(cgroup: str) -> float:
    if cgroups.version() == 1:
        return int(Path(cgroups.MOUNT, "cpuacct", cgroup, "cpuacct.usage").read_text()) / 1e9
    return int(Path(cgroups.MOUNT, cgroup, "cpu.stat").read_text().split()[1]) / 1e6


def _others_s() -> float:
    return _used_s("") - _used_s(cgroups.BRANCH) - time.process_time()


class OtherLoad:
    """Measures from its creation on, while a lab is up."""

    def __init__(self) -> None:
        self._start_s, self._others_s = time.monotonic(), _others_s()

    def share(self) -> float:
        """Of the machine's CPU time, what went neither to the lab nor to this process."""
        capacity_s = (time.monotonic() - self._start_s) * (os.cpu_count() or 1)
        return max(0, _others_s() - self._others_s) / capacity_s
