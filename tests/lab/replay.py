"""Records what each node's rank would see, and composes a job of many ranks from that."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from analysis.interval import Estimate
from lab.cluster import Lab

NOISE = "4Hz:2500us:poisson"
GRAIN = "1ms"


def record(
    lab: Lab, options: str, folder: Path, seconds: int, user: str = "alice", threshold: str = "1us"
) -> None:
    """Adds that many whole seconds of each node to the folder."""
    record_with(lab, f"srun -N{len(lab.nodes)} {options}", folder, seconds, user, threshold)


def record_with(
    lab: Lab, launch: str, folder: Path, seconds: int, user: str, threshold: str = "1us"
) -> None:
    """A recording in which a node has stepped aside counts, as leaving it out would flatter us."""
    folder.mkdir(exist_ok=True)
    draft = lab.shared / "recording"
    measure = (
        f"cosched noise measure --seconds={seconds + 1} --threshold={threshold} --output={draft}"
    )
    job = lab.run(f"{launch} {measure}", user=user, timeout=seconds + 60, check=True)
    for line in job.stderr.splitlines():
        if "cosched:" in line:
            print(f"  While recording: {line}")
    for trace in draft.glob("*.noise"):
        trace.rename(folder / f"{len(list(folder.iterdir()))}.noise")
    shutil.rmtree(draft)


def slowdown(lab: Lab, folder: Path, ranks: int) -> Estimate:
    command = f"cosched noise simulate --replay --nodes {ranks} --grain {GRAIN} --noise {folder}"
    report = json.loads(lab.run(f"{command} --json", user="root", timeout=300, check=True).stdout)
    return Estimate(report["slowdown"], *report["interval"])
