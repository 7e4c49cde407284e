"""Whether the noise tools agree with each other, and with a peer."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator

import numpy as np

from bench import jobs
from bench.estimate import exact, mean, ratio
from bench.table import Row
from bench.turns import take_turns
from lab import Lab

SIGNATURES = {
    "10Hz:2500us": (10, 2500e3),
    "10Hz:2500us:hard": (10, 2500e3),
    "1000Hz:25us": (1000, 25e3),
    "1000Hz:25us:hard": (1000, 25e3),
}
MEASURE = "cosched noise measure --seconds=3 --output=out"


def injected(lab: Lab) -> Iterator[Row]:
    """Injected signatures, measured back with their causes"""
    lab.policy("ClockSource=none\nClassName=noisy AllowNoise=yes\n")

    def run(spec: str, _: int) -> tuple[float, float, float]:
        shutil.rmtree(lab.shared / "out", ignore_errors=True)
        options = f"-w n1 --cosched=noisy,strict,detached --cosched-noise={spec}"
        lab.run(f"srun {options} {MEASURE}", user="root", check=True)
        report = jobs.cosched(lab, "noise report out")
        (ours,) = (cause for cause in report["causes"] if cause["name"] == "cosched-inject")
        (hz, length_ns), load = SIGNATURES[spec], ours["share"] * report["noise_fraction"]
        period_ns = ours["period_ns"] or 1e9 / ours["rate_hz"]
        return 1e9 / period_ns / hz, load * period_ns / length_ns, load / (hz * length_ns / 1e9)

    for spec, runs in zip(SIGNATURES, take_turns(list(SIGNATURES), 4, run)):
        frequency, length, blamed = map(mean, zip(*runs))
        yield Row(f"{spec}: frequency, measured / asked", frequency, "×", 1.05, 0.95)
        yield Row(f"{spec}: duration, measured / asked", length, "×", 1.05, 0.95)
        yield Row(f"{spec}: its time, named / injected", blamed, "×", at_least=0.95)


def resolution(lab: Lab) -> Iterator[Row]:
    """One turn of the measuring loop, against oslat's"""
    cpu = min(lab.cpus("n1"))

    def run(tool: str, _: int) -> float:
        if tool == "oslat":
            lab.run(f"oslat -q -c {cpu} -C {cpu} -D 3 --json=oslat.json", "n1", "root", check=True)
            (its,) = json.loads((lab.shared / "oslat.json").read_text())["thread"].values()
            return float(its["duration"] * 1e9 / sum(its["histogram"].values()))
        shutil.rmtree(lab.shared / "out", ignore_errors=True)
        lab.run(MEASURE, "n1", check=True)
        header = dict(re.findall(r"(\w+)=(\S+)", next((lab.shared / "out").iterdir()).read_text()))
        # With the detours' time, as in oslat's figure.
        span_ns, lost_ns = int(header["span_ns"]), int(header["lost_ns"])
        return float(header["resolution_ns"]) * span_ns / (span_ns - lost_ns)

    ours, peer = take_turns(("cosched", "oslat"), 4, run)
    yield Row("cosched noise measure", mean(ours), "ns")
    yield Row("oslat", mean(peer), "ns")
    yield Row("cosched / oslat", ratio(ours, peer), "×", at_most=1)


def large_report(lab: Lab) -> Iterator[Row]:
    """A report and its page, on ten million detours of one Netgauge trace"""
    draw = np.random.default_rng(1)
    with (lab.shared / "trace").open("w") as file:
        for second in range(0, 10_000, 100):
            starts = np.sort(draw.uniform(second * 1e9, (second + 100) * 1e9, 100_000))
            rows = zip(starts.tolist(), draw.lognormal(8, 1, 100_000).tolist())
            file.writelines(f"{start:.2f}\t{length:.2f}\n" for start, length in rows)

    took_s, mib = jobs.resources(lab, "cosched noise report trace --html page.html")
    bare_s, _ = jobs.resources(lab, "/usr/bin/python3 -c 'import numpy; numpy.loadtxt(\"trace\")'")
    yield Row("Time", exact(took_s), "s", at_most=20)
    yield Row("Time / that of numpy.loadtxt alone", exact(took_s / bare_s), "×")
    yield Row("Memory", exact(mib), "MiB", at_most=1024)
