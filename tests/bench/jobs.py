"""Builds the benchmarks' programs, runs them on the lab, and asks the daemon about them."""

from __future__ import annotations

import json
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import Popen
from typing import Any

import apps
from lab import Lab, LabError, wait_until

PROGRAMS = Path(__file__).parent / "programs"

# Options of srun. With strict, a refusal cannot pass for a result.
PLAIN = ""
CLASS90 = "--cosched=class90,strict"


def build(lab: Lab, name: str, compiler: str = "cc") -> None:
    """Make ./NAME in the lab's shared folder, against the installed cosched."""
    flags = "-D_GNU_SOURCE -O2 -pthread -rdynamic"
    command = f"{compiler} {flags} -o {name} {PROGRAMS}/{name}.c {apps.COSCHED}"
    apps.shell(command, lab.prefix, lab.shared)


def numbers(text: str) -> list[list[int]]:
    """The columns of a program's output."""
    return [list(map(int, column)) for column in zip(*map(str.split, text.splitlines()))]


def srun(lab: Lab, arguments: str, user: str = "alice", within: str = "") -> str:
    """The output of a job that cosched has had no complaint about."""
    job = lab.run(f"{within} srun {arguments}", user=user, check=True)
    if "cosched:" in job.stderr:
        raise LabError(f"srun {arguments}\n{job.stderr}")
    return job.stdout


def seconds(lab: Lab, cmd: str) -> float:
    """How long a command takes on an idle cluster."""
    wait_until(lambda: set(lab.node_states().values()) == {"idle"}, "the nodes to be idle")
    start_s = time.monotonic()
    lab.run(cmd, check=True)
    return time.monotonic() - start_s


def resources(lab: Lab, cmd: str) -> tuple[float, float]:
    """A command's seconds, and the MiB of its largest process."""
    took_s, kib = lab.run(f"/usr/bin/time -f '%e %M' {cmd}", check=True).stderr.split()[-2:]
    return float(took_s), int(kib) / 1024


def cosched(lab: Lab, arguments: str, user: str = "alice") -> Any:
    return json.loads(lab.run(f"cosched {arguments} --json", user=user, check=True).stdout)


def wait_for_any_phase() -> None:
    """A co-scheduled job tends to end in a window, so the next would always start just after."""
    time.sleep(random.random())


@contextmanager
def background(lab: Lab, cmd: str, host: str, user: str = "root") -> Iterator[Popen[str]]:
    """Keep a program running for the length of the block."""
    with lab.start(f"exec {cmd}", host, user) as process:
        try:
            yield process
        finally:
            ran_throughout = process.poll() is None
            process.terminate()
            stderr = process.communicate()[1]
    if not ran_throughout:
        raise LabError(f"{cmd} ended early on {host}: {stderr}")


def status(lab: Lab, node: str) -> Any:
    return json.loads(lab.run("cosched status --json", node, "root", check=True).stdout)


def wait_for_flips(lab: Lab) -> None:
    def flipping() -> bool:
        return any(step["flips"] for step in status(lab, "n1")["steps"])

    wait_until(flipping, "the step's first flip", timeout=30)
