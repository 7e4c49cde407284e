"""What cosched's lasting processes on a node use, with the BPF programs and maps that they hold."""

from __future__ import annotations

import ctypes
import os
import re
import signal
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lab import Lab, LabError, wait_until
from lab.ladder import OURS

NAMES = {*OURS, "cosched-attach"}
BPF_STATS_RUN_TIME = 0


class Ran(NamedTuple):
    ns: int
    times: int  # that a thread was given a CPU


class Memory(NamedTuple):
    processes_mib: float  # resident, without the maps
    bpf_mib: float  # each map and program whole, and once


def pids(lab: Lab, node: str = "n1") -> list[int]:
    return [process.pid for process in lab.processes(node) if process.comm in NAMES]


def end_daemons(lab: Lab, hosts: Iterable[str] = ()) -> None:
    """By default, those of the nodes."""
    hosts = list(hosts) or lab.nodes
    for host in hosts:
        for process in lab.processes(host):
            if process.comm == "coschedd":
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGTERM)
    wait_until(lambda: not any(pids(lab, host) for host in hosts), "the daemons to exit")


def ran(processes: Iterable[int]) -> Ran:
    threads = [
        (thread / "schedstat").read_text().split()
        for pid in processes
        for thread in Path(f"/proc/{pid}/task").iterdir()
    ]
    return Ran(sum(int(each[0]) for each in threads), sum(int(each[2]) for each in threads))


def _bpf_total(processes: Iterable[int], kind: str, field: str) -> int:
    """The sum of a field over the maps or the programs that these processes hold open."""
    values = {}
    for pid in processes:
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                if os.readlink(descriptor) == f"anon_inode:bpf-{kind}":
                    text = Path(f"/proc/{pid}/fdinfo/{descriptor.name}").read_text()
                    fields = dict(re.findall(r"(\w+):\s*(\S+)", text))
                    values[fields[f"{kind}_id"]] = int(fields[field])
    return sum(values.values())


def _resident_kib(pid: int) -> Iterator[int]:
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    for mapping, kib in re.findall(r"(?ms)^([0-9a-f]+-[^\n]*).*?^Rss: *(\d+)", smaps):
        if not mapping.endswith("anon_inode:bpf-map"):
            yield int(kib)


def memory(processes: list[int]) -> Memory:
    return Memory(
        sum(kib for pid in processes for kib in _resident_kib(pid)) / 2**10,
        sum(_bpf_total(processes, kind, "memlock") for kind in ("map", "prog")) / 2**20,
    )


def bpf_percents(processes: list[int], seconds: int) -> list[float]:
    """The programs' share of one CPU in each second. Counting slows them, so it runs alone."""
    counting = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(BPF_STATS_RUN_TIME)
    if counting < 0:
        raise LabError(f"cannot count the time of BPF programs: {os.strerror(-counting)}")
    try:
        readings = []
        for second in range(seconds + 1):
            time.sleep(min(second, 1))
            readings.append((time.monotonic_ns(), _bpf_total(processes, "prog", "run_time_ns")))
    finally:
        os.close(counting)
    return [
        100 * (after - before) / (to_ns - from_ns)
        for (from_ns, before), (to_ns, after) in zip(readings, readings[1:])
    ]
