"""Who has taken a thread's CPU, by perf's record of every switch."""

from __future__ import annotations

import re
import subprocess
import tempfile
import time
from collections.abc import Collection

SWITCH = r"\[(\d+)\] +([\d.]+): .*prev_pid=(\d+) .*==> .*next_pid=(\d+)"


def stalls_us(victim: int, ours: Collection[int], seconds: int) -> list[float]:
    """Each stay of OURS on the CPU that they took from VICTIM, inside class90's favored spans."""
    with tempfile.NamedTemporaryFile() as data:
        script = f"""
            mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
            perf record -qa -m16M -e sched:sched_switch -k monotonic -o {data.name} sleep {seconds}
            perf script -F trace:cpu,time,trace --ns -i {data.name}
        """
        text = subprocess.check_output(["unshare", "--mount", "sh", "-ec", script], text=True)

    offset_s, since_s, stalls = time.time() - time.monotonic(), {}, []
    for cpu, at, leaving, coming in re.findall(SWITCH, text):
        if int(leaving) == victim and int(coming) in ours:
            since_s[cpu] = float(at)
        elif cpu in since_s and int(coming) not in ours:
            start_s = since_s.pop(cpu)
            if 0.0005 < (start_s + offset_s) % 1 < 0.899:
                stalls.append(1e6 * (float(at) - start_s))
    return stalls
