"""A real pause that lasts for a whole step, and under which the observer stays attached.

It is the pause for want of a clock. Under cosched off, the observer would leave.
"""

from __future__ import annotations

from bench import records
from lab import Lab, LabError
from lab.cluster import SAMPLE_CLASS90

POLICY = "ClockSource=ptp\nPtpSocket=/run/absent\n" + SAMPLE_CLASS90
CLASS90 = "--cosched=class90"  # a strict step would wait for the clock
# Only a step of several nodes needs a clock. So a job of one gets a second, whose task just ends.
ON_FIRST_OF_TWO = """-N2 sh -c '[ $SLURM_NODEID = 1 ] || exec "$@"' sh"""


def require(lab: Lab) -> None:
    """Of the step that has just ended, and left its records."""
    if (favored := records.treatment(records.take(lab)).favored) > 0:
        raise LabError(f"a step with no clock was favored for {favored:.1f}% of its time")
    if not any(process.comm == "cosched-attach" for process in lab.processes("n1")):
        raise LabError("the observer has left n1, so this is not the pause to measure")
