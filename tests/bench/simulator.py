"""The simulator against the lab and the papers, and its own cost."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from shutil import copytree

from bench import jobs, noise
from bench.estimate import Estimate, exact, mean, ratio
from bench.table import Row
from bench.turns import take_turns
from lab import Lab
from lab.experiment import CLASS90, PLAIN
from lab.stalls import STALL_NS

SETTINGS = {
    "plain": (PLAIN, 0, ""),
    "aligned": (CLASS90, 0, "--class 1s:90"),
    "500 ms apart": (CLASS90, 500, "--class 1s:90 --skew 500ms"),
}


def _slowdown(lab: Lab, options: str) -> Estimate:
    report = jobs.cosched(lab, f"noise simulate {options}")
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
        simulated = 100 - 100 / _slowdown(lab, f"{job} --seconds 300 {options}").value
        measured = [100 * cost.lost_overall for cost in costs]
        yield Row(f"Measured, {name}", mean(measured), "%")
        yield Row(f"Simulated, {name}", exact(simulated), "%")
        share = ratio([simulated] * len(measured), measured)
        yield Row(f"Simulated / measured, {name}", share, "×", 1.25, 0.75)


def papers(lab: Lab) -> Iterator[Row]:
    """Simulated slowdowns, for the examples of three papers"""
    fugaku = _slowdown(lab, "--nodes 100000 --grain 250us --noise 500s:1ms --seconds 100")
    yield Row("Gerofi et al., equation 1", fugaku, "×", 1.22, 1.18)

    for signature in ("10Hz:2500us", "1000Hz:25us"):
        for pattern in ("allreduce", "broadcast"):
            options = f"--nodes 1024 --grain 1ms --noise {signature} --pattern {pattern}"
            yield Row(f"Ferreira et al., {signature}, {pattern}", _slowdown(lab, options), "×")

    # docs/performance.md gives the assumptions. The cron job is on one CPU of a node's sixteen.
    for share, gap in (("0.2%", "1500ms"), ("1.1%", "273ms")):
        job = f"--nodes 59 --cpus 16 --grain 350us --seconds 900 --noise {gap}:3ms:poisson"
        job += " --noise 14400s:600ms:poisson"
        plain, ours = _slowdown(lab, job), _slowdown(lab, f"{job} --class 5s:90")
        yield Row(f"Jones et al., {share} of daemons, plain", plain, "×")
        yield Row(f"Jones et al., {share} of daemons, co-scheduled", ours, "×")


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
