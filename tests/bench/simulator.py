"""The simulator against the lab and the papers, and its own cost."""

from __future__ import annotations

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from shutil import copy, copytree

from analysis.turns import take_turns
from bench import jobs, noise
from bench.estimate import Estimate, exact, mean, ratio
from bench.table import Row
from lab import Lab
from lab.experiment import CLASS90, PLAIN
from lab.stalls import STALL_NS

SETTINGS = {
    "plain": (PLAIN, 0, ""),
    "aligned": (CLASS90, 0, "--class 1s:90"),
    "500 ms apart": (CLASS90, 500, "--class 1s:90 --skew 500ms"),
}
LARGE_JOB = "--nodes 2000 --grain 1ms --seconds 30"
WITH_BURSTS = f"{LARGE_JOB} --cpus 128 --noise 1Hz:2500us:poisson"


class TooThin(Exception):
    """The simulator gives no figure from these traces."""


def slowdown(lab: Lab, options: str, user: str = "alice") -> Estimate:
    report = jobs.cosched(lab, f"noise simulate {options}", user)
    if report["needed"]:
        raise TooThin(report["notes"][0])
    return Estimate(report["slowdown"], *report["interval"])


def against_the_lab(lab: Lab) -> Iterator[Row]:
    """Time lost on two nodes. The simulator gets the signature and a trace of the quiet machine"""
    measure = f"cosched noise measure --seconds=20 --threshold={STALL_NS}ns --output=quiet"
    jobs.srun(lab, f"-N2 {measure}", "root")
    with tempfile.TemporaryDirectory() as folder:
        kept = copytree(lab.shared / "quiet", Path(folder, "quiet"))
        iterations = noise.calibrate(lab)
        runs = take_turns(
            list(SETTINGS.values()),
            4,
            lambda setting, seed: noise.with_skew(lab, *setting[:2], seed, iterations),
        )
        copytree(kept, lab.shared / "quiet")

    for (name, (_, _, options)), costs in zip(SETTINGS.items(), runs):
        grain_ns = statistics.median(cost.median_ns for cost in costs)
        job = f"--nodes 2 --grain {grain_ns}ns --noise 16Hz:2500us:poisson --noise quiet"
        simulated = 100 - 100 / slowdown(lab, f"{job} --seconds 300 {options}").value
        measured = [100 * cost.lost_overall for cost in costs]
        yield Row(f"Measured, {name}", mean(measured), "%")
        yield Row(f"Simulated, {name}", exact(simulated), "%")
        share = ratio([simulated] * len(measured), measured)
        yield Row(f"Simulated / measured, {name}", share, "×", 1.25, 0.75)


def papers(lab: Lab) -> Iterator[Row]:
    """Simulated slowdowns, for the examples of three papers"""
    fugaku = slowdown(lab, "--nodes 100000 --grain 250us --noise 500s:1ms --seconds 100")
    yield Row("Gerofi et al., equation 1", fugaku, "×", 1.22, 1.18)

    for signature in ("10Hz:2500us", "1000Hz:25us"):
        for pattern in ("allreduce", "broadcast"):
            options = f"--nodes 1024 --grain 1ms --noise {signature} --pattern {pattern}"
            yield Row(f"Ferreira et al., {signature}, {pattern}", slowdown(lab, options), "×")

    # docs/performance.md gives the assumptions. The cron job is on one CPU of a node's sixteen.
    for share, gap in (("0.2%", "1500ms"), ("1.1%", "273ms")):
        job = f"--nodes 59 --cpus 16 --grain 350us --seconds 900 --noise {gap}:3ms:poisson"
        job += " --noise 14400s:600ms:poisson"
        plain, ours = slowdown(lab, job), slowdown(lab, f"{job} --class 5s:90")
        yield Row(f"Jones et al., {share} of daemons, plain", plain, "×")
        yield Row(f"Jones et al., {share} of daemons, co-scheduled", ours, "×")


def _remedies(
    lab: Lab, name: str, job: str, stock: float | None = None, shrunk: float = float("inf")
) -> Iterator[Row]:
    """The stock class is held to a spare core's figure, unless it has a limit of its own."""
    spare = slowdown(lab, f"{job} --spare core")
    yield Row(f"{name}: plain", slowdown(lab, job), "×")
    yield Row("  a spare core", spare, "×")
    limits = {"elastic": stock or round(spare.value, 4), "elastic:shrink": shrunk}
    for how, limit in limits.items():
        ours = f"{job} --class 1s:90:{how}"
        yield Row(f"  {how}", slowdown(lab, ours), "×", limit)
        yield Row("    without spreading", slowdown(lab, f"{ours} --spreading no"), "×")
    yield Row("  the latter and a spare core", slowdown(lab, f"{ours} --spare core"), "×")


def against_a_spare_core(lab: Lab) -> Iterator[Row]:
    """Simulated: run time over noiseless on 2,000 nodes, at a grain of 1 ms"""
    yield from _remedies(lab, "1Hz:2500us:poisson, 128 CPUs", WITH_BURSTS, 1.04, 1.012)
    # On one CPU of a node's 64, every 15 minutes.
    cron = f"{LARGE_JOB} --seconds 1000 --cpus 64 --noise 57600s:600ms:poisson"
    yield from _remedies(lab, "600 ms of cron, 64 CPUs", cron, 1.07)
    traces = sorted(Path(os.environ.get("COSCHED_TRACES", "/nonexistent")).glob("*.netgauge"))
    if not traces:
        print("  No real trace is simulated, as $COSCHED_TRACES names no folder of them.")
    for trace in traces:
        copy(trace, lab.shared)
        for guess in ("long", "none"):
            options = f"{LARGE_JOB} --cpus 64 --noise {trace.name} --deferrable {guess}"
            try:
                yield from list(_remedies(lab, f"{trace.stem}, deferrable: {guess}", options))
            except TooThin as answer:
                print(f"  {trace.stem}: {answer}")


def delay_requests(lab: Lab) -> Iterator[Row]:
    """Simulated: class90 on 2,000 nodes of 128 CPUs, with 1Hz:2500us:poisson and a ptp4l on each"""
    for gap_s in (1, 16):
        for stall in ("20us", "80us"):
            requests = f"--noise {128 * gap_s}s:{stall}:poisson:hard"  # on one CPU of the node
            got = slowdown(lab, f"{WITH_BURSTS} {requests} --class 1s:90:elastic")
            yield Row(f"A delay request every {gap_s} s, which takes {stall}", got, "×")


def full_scale(lab: Lab) -> Iterator[Row]:
    """Ten simulated seconds of Allreduce on nodes of 48 CPUs, plain and under a class"""
    job = "--cpus 48 --grain 250us --class 1s:90 --noise 10Hz:2500us --noise 1000Hz:5us:hard"
    job += " --noise 500s:20ms:poisson"
    some, more = take_turns(
        (158_976, 1_589_760),
        3,
        lambda nodes, _: jobs.resources(lab, f"cosched noise simulate --nodes {nodes} {job}"),
    )
    (seconds, mib), (more_seconds, _) = zip(*some), zip(*more)
    yield Row("158,976 nodes", mean(seconds), "s", at_most=10)
    yield Row("Memory", exact(max(mib)), "MiB", at_most=1024)
    yield Row("Ten times the nodes / those", ratio(more_seconds, seconds), "×", at_most=10)
