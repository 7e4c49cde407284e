"""A real Slurm cluster on one machine, for tests and the demo. See docs/lab.md."""

from lab.cluster import BINDING_NODE, DEFAULT_POLICY, PTP_POLICY, Lab
from lab.errors import CommandFailed, LabError
from lab.processes import Thread
from lab.requirements import why_unavailable
from lab.waiting import wait_until

__all__ = [
    "BINDING_NODE",
    "DEFAULT_POLICY",
    "PTP_POLICY",
    "CommandFailed",
    "Lab",
    "LabError",
    "Thread",
    "wait_until",
    "why_unavailable",
]
