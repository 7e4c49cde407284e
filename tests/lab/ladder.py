"""cosched's lasting processes, and a place on the ladder for whoever watches them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

OURS = ["coschedd", "cosched-guard", "cosched-clerk"]


@contextmanager
def above_jobs() -> Iterator[None]:
    """Lets this process run in the favored span. Its children do not inherit that."""
    os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(42))
    try:
        yield
    finally:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
