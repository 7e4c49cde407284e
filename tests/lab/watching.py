"""The demo's first part: a job is watched beside a faulty health check on one node."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from lab.cluster import Lab

DAEMON = "nodecheck"
SCRIPT = """#!/bin/sh
while sleep 0.1; do
    ps -e; df; ls -lR /etc
done >/dev/null 2>&1
"""
SECONDS = 11  # a step of under 10 s ends with no line


@contextmanager
def planted(lab: Lab, node: str) -> Iterator[None]:
    script = lab.shared / DAEMON
    script.write_text(SCRIPT)
    script.chmod(0o755)
    with lab.start(f"exec {script}", node, "root") as daemon:
        try:
            yield
        finally:
            os.killpg(daemon.pid, signal.SIGKILL)


def watch(lab: Lab, node: str) -> str:
    """The two commands that a user would type, each with its output."""
    program = f"cosched-allreduce --seconds={SECONDS}"
    srun = f"srun -N{len(lab.nodes)} --cosched=watch,report=runs/%j {program}"
    with planted(lab, node):
        job = lab.run(srun, timeout=SECONDS + 120, check=True)
    (records,) = (lab.shared / "runs").iterdir()
    report = f"cosched report {records.relative_to(lab.shared)}"
    answer = lab.run(report, timeout=300, check=True).stdout
    return f"$ {srun}\n{job.stderr}$ {report}\n{answer}"
