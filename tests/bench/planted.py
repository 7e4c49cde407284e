"""Causes of noise that can be switched on and off. Each is a script, after which it is named."""

from __future__ import annotations

import os
import random
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from typing import NamedTuple

from bench import replay
from lab import Lab, LabError

STARTING_S = 0.03  # of the injector, so that it has ended with its block


class Cause(NamedTuple):
    name: str
    script: str  # prints a line once it is ready
    is_stopped: bool = True  # while it is off; the others are told for how long to work


def injector(name: str, signature: str) -> Cause:
    """A stopped injector would make up for its bursts afterwards."""
    inject = f"cosched noise inject --seed=$seed --seconds=$seconds {signature}"
    return Cause(name, f"echo; while read seed seconds; do {inject} >/dev/null; done", False)


def daemons(name: str, pause_s: float) -> Cause:
    """Those of the benchmark `daemons`, so much faster that a block holds several rounds."""
    exporter, collectd = replay.DAEMONS[:2]
    settings = replay.COLLECTD.replace("Interval 10", f"Interval {4 * pause_s}")
    script = f"""
        cd /tmp; echo '{settings}' >collectd.conf
        {exporter} &
        {collectd} &
        until ({replay.SCRAPE}) >/dev/null 2>&1; do kill -0 %1; sleep 0.05; done
        echo
        while sleep {2 * pause_s}; do
            ({replay.SCRAPE}; {replay.HEALTH}) >/dev/null
            kill -0 %2
        done
    """
    return Cause(name, script)


def short_processes(name: str, pause_s: float) -> Cause:
    work = "for i in 1 2 3; do ls /etc | wc -l; date; uname -a; done"
    return Cause(name, f"echo; while sleep {pause_s}; do {work} >/dev/null; done")


class Planted:
    def __init__(self, cause: Cause, scripts: list[Popen[str]]) -> None:
        self.cause, self._scripts = cause, scripts

    def switch(self, on_for_s: float) -> None:
        """With 0, off. Whoever switches it on must switch it again after that time."""
        for script in self._scripts:
            if script.poll() is not None:
                raise LabError(f"{self.cause.name} has ended, with status {script.returncode}")
            if self.cause.is_stopped:
                os.killpg(script.pid, signal.SIGCONT if on_for_s else signal.SIGSTOP)
            elif on_for_s:
                line = f"{random.randrange(1, 10**6)} {on_for_s - STARTING_S:.3f}"
                print(line, file=script.stdin, flush=True)

    def cpu_seconds(self) -> float:
        """Of its processes, and of those that they have waited for."""
        groups, ticks = {script.pid for script in self._scripts}, 0
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                ticks += sum(map(int, fields[11:15])) if int(fields[2]) in groups else 0
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def plant(lab: Lab, cause: Cause, nodes: list[str]) -> Iterator[Planted]:
    """It starts switched off."""
    path = lab.shared / cause.name
    path.write_text(f"#!/bin/bash -e\n{cause.script}\n")
    path.chmod(0o755)
    scripts = [lab.start(f"exec {path}", node, "root") for node in nodes]
    try:
        for script in scripts:
            if not (script.stdout and script.stdout.readline()):
                raise LabError(f"{cause.name} has not started: {script.communicate(timeout=5)[1]}")
        planted = Planted(cause, scripts)
        planted.switch(0)
        yield planted
        planted.switch(0)
    finally:
        for script in scripts:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
            script.communicate()
