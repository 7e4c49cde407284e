"""Runs the Allreduce benchmark on every node of a lab, under daemon-like noise."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab.cluster import Lab
from lab.errors import LabError
from lab.stalls import Bursts, Cost, Schedule, Trace, cost
from lab.waiting import wait_until

NOISE = "16Hz:2500us:poisson"  # like daemons: its work piles up while it waits
LAUNCH_ALLOWANCE_S = 45  # a strict step may wait for the clock


@dataclass(frozen=True)
class Setting:
    """One way to run the benchmark."""

    name: str
    srun_options: str = ""
    wrapper: str = ""  # goes before the program, such as "chrt -f 10"
    user: str = "alice"
    realtime_percent: tuple[float, float] = (0, 0)  # each rank's steps must lie in this range


PLAIN = Setting("plain")

# The window slows the steps in it, so over 90% of them are favored; on a busy machine, all.
CLASS90 = Setting("--cosched=class90", "--cosched=class90,strict", realtime_percent=(80, 100))


@dataclass(frozen=True)
class Run:
    setting: Setting
    trace: Trace
    cost: Cost


@contextmanager
def noise(lab: Lab, node: str, seed: int, seconds: float, signature: str = NOISE) -> Iterator[Path]:
    """Make noise on a node, outside any job. The file of its bursts is whole after the block."""
    log = lab.shared / f"bursts.{node}"
    log.write_text("")
    cmd = f"exec cosched noise inject --bursts={log} --seed={seed} --seconds={seconds} {signature}"
    with lab.start(cmd, node, "root") as source:
        try:
            wait_until(lambda: log.read_text() or source.poll() is not None, f"noise on {node}")
            yield log
        finally:
            ran_throughout = source.poll() is None
            source.terminate()
            stderr = source.communicate()[1]
    if not ran_throughout or source.returncode != 0:
        raise LabError(f"the noise on {node} ended early, status {source.returncode}: {stderr}")


@contextmanager
def noise_everywhere(
    lab: Lab, first_seed: int, seconds: float, signature: str = NOISE
) -> Iterator[list[Path]]:
    with ExitStack() as stack:
        yield [
            stack.enter_context(noise(lab, node, seed, seconds, signature))
            for seed, node in enumerate(lab.nodes, first_seed)
        ]


def measure(
    lab: Lab, setting: Setting, periods: int, seed: int = 1, iterations: int | None = None
) -> Run:
    """Run for PERIODS whole seconds, and make sure that the job ran as the setting says.

    Runs that are to be compared should share SEED, and the ITERATIONS of the first one's trace.
    """
    seconds = periods + 1  # wherever it starts in the period
    timeout = seconds + LAUNCH_ALLOWANCE_S
    trace_path = lab.shared / "allreduce.trace"
    trace_path.unlink(missing_ok=True)
    cmd = f"srun --nodes={len(lab.nodes)} {setting.srun_options} {setting.wrapper}"
    cmd += f" cosched-allreduce --seconds={seconds} --trace={trace_path}"
    cmd += f" --iterations={iterations}" if iterations else ""

    with noise_everywhere(lab, 1000 * seed, timeout) as logs:
        job = lab.run(cmd, user=setting.user, timeout=timeout, check=True)

    trace = Trace.parse(trace_path.read_text())
    _require_as_set(setting, job, trace)
    bursts = Bursts.parse("".join(log.read_text() for log in logs))
    return Run(setting, trace, cost(trace, bursts, Schedule()))


def _require_as_set(setting: Setting, job: subprocess.CompletedProcess[str], trace: Trace) -> None:
    (least, most), (low, high) = trace.realtime_percent, setting.realtime_percent
    if least < low or most > high:
        raise LabError(
            f"the job did not run as '{setting.name}': its ranks were real-time in {least:g}% to "
            f"{most:g}% of their steps, not in {low:g}% to {high:g}%\n{job.stderr}"
        )
