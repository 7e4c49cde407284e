"""What the daemon did to a job's steps, by their records."""

from __future__ import annotations

import json
import shutil
from typing import Any, NamedTuple

from lab import Lab, LabError

FOLDER = "records"
OPTION = f",report={FOLDER}"  # after the class


class Treatment(NamedTuple):
    """Over the whole of the steps, and all of their nodes. Shares are in percent."""

    favored: float
    paused: float
    rescued: float
    rescues: int  # in a step on one node, on average
    causes: list[str]  # of the pauses, the longest first

    def __str__(self) -> str:
        causes = f" ({', '.join(self.causes)})" if self.causes else ""
        return f"{self.rescues} rescues {self.rescued:.0f}%, paused {self.paused:.0f}%{causes}"


def take(lab: Lab) -> list[Any]:
    """The records since the last call."""
    records = [json.loads(path.read_text()) for path in (lab.shared / FOLDER).glob("*.json")]
    if not records:
        raise LabError("the job has left no record")
    shutil.rmtree(lab.shared / FOLDER)
    return records


def treatment(records: list[Any]) -> Treatment:
    uses = ("favored_ns", "unfavored_ns", "detached_ns", "out_of_sync_ns", "paused_ns")
    percent_ns = sum(record["time"][use] for record in records for use in uses) / 100
    rescues = [record["rescues"] for record in records if record["rescues"]]
    pauses = [pause for record in records for pause in record["pauses"] or []]
    pauses.sort(key=lambda pause: -pause["time_ns"])
    return Treatment(
        sum(record["time"]["favored_ns"] for record in records) / percent_ns,
        sum(record["time"]["paused_ns"] for record in records) / percent_ns,
        sum(each["time_ns"] for each in rescues) / percent_ns,
        round(sum(each["count"] for each in rescues) / len(records)),
        list(dict.fromkeys(pause["cause"] for pause in pauses if pause["time_ns"] >= percent_ns)),
    )
