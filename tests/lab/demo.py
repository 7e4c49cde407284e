"""Watches an MPI job on two nodes and names its noise, and then moves noise into the window."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from statistics import fmean

from analysis.interval import Estimate
from lab import paths, picture, replay, watching
from lab.cluster import PTP, SAMPLE_CLASS90, WATCH, Lab
from lab.errors import LabError
from lab.experiment import CLASS90, PLAIN, Run, measure, noise_everywhere
from lab.load import QUIET, OtherLoad

THRESHOLD = "20us"  # shorter detours would fill the traces of a slow or emulated machine
COLUMNS = (
    ("lost in the", "favored span", "lost_in_favored_span", ".2%"),
    ("lost", "overall", "lost_overall", ".2%"),
    ("iterations", "a second", "steps_per_second", ".0f"),
    ("noise", "work done", "noise_done", ".1%"),
)


def table(runs: Mapping[str, Sequence[Run]]) -> str:
    rows = [["", *(column[line] for column in COLUMNS)] for line in (0, 1)]
    for name, group in runs.items():
        means = (
            format(fmean(getattr(run.cost, field) for run in group), style)
            for _, _, field, style in COLUMNS
        )
        rows.append([name, *means])
    return "\n".join(f"{name:<18}" + "".join(f"{c:>14}" for c in cells) for name, *cells in rows)


def show_watching(lab: Lab) -> None:
    node = lab.nodes[-1]
    print(f"\nA faulty health check, {watching.DAEMON}, runs on {node}.", end=" ")
    print(f"Watching a job for {watching.SECONDS} s.\n", flush=True)
    print(watching.watch(lab, node), flush=True)


def take_turns(lab: Lab, rounds: int, seconds: int) -> dict[str, list[Run]]:
    """Interleaved, so that a change in the machine's own load falls on both settings."""
    runs: dict[str, list[Run]] = {PLAIN.name: [], CLASS90.name: []}
    iterations = None
    for number in range(1, rounds + 1):
        for setting in (PLAIN, CLASS90):
            print(f"Round {number} of {rounds}: {setting.name}", flush=True)
            run = measure(lab, setting, seconds, seed=number, iterations=iterations)
            iterations = run.trace.iterations
            runs[setting.name].append(run)
    return runs


def replay_many(lab: Lab, ranks: int) -> dict[str, Estimate]:
    seconds, found = -(-ranks // len(lab.nodes)), dict[str, Estimate]()
    for setting in (PLAIN, CLASS90):
        print(f"Recording {seconds} s on each node: {setting.name}", flush=True)
        folder = lab.shared / f"recorded{len(found)}"
        with noise_everywhere(lab, 1, seconds + 120, replay.NOISE):
            replay.record(lab, setting.srun_options, folder, seconds, threshold=THRESHOLD)
        found[setting.name] = replay.slowdown(lab, folder, ranks)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m lab.demo", description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="runs of each setting (default 2)")
    parser.add_argument("--seconds", type=int, default=4, help="of each run (default 4)")
    parser.add_argument("--ranks", type=int, default=32, help="to replay (default 32)")
    args = parser.parse_args()
    if min(args.rounds, args.seconds, args.ranks) < 1:
        parser.error("--rounds, --seconds and --ranks must be at least 1")
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit("demo: each of the two nodes needs a CPU of its own, and this machine has one")

    print("Building cosched, and starting Slurm and PTP on two nodes.", flush=True)
    try:
        with Lab() as lab:
            # A slow machine delays PTP.
            lab.start_ptp_master(PTP + SAMPLE_CLASS90 + "MaxClockError=10ms\n" + WATCH)
            other_load = OtherLoad()
            try:
                show_watching(lab)
                print(
                    "Now the class. On each node, a daemon works for 2.5 ms at a time, at random."
                )
                runs = take_turns(lab, args.rounds, args.seconds)
                replayed = replay_many(lab, args.ranks)
                busy = other_load.share()
            except (LabError, subprocess.SubprocessError):
                print(lab.logs(lines=20), file=sys.stderr)
                raise
    except (LabError, subprocess.SubprocessError) as error:
        sys.exit(f"demo: FAILED: {error}")
    except KeyboardInterrupt:
        return 130

    path = paths.BUILD / "demo.png"
    picture.draw(runs, path)
    print(f"\nReplayed: {args.ranks} ranks that meet every 1 ms, under 1% of noise.")
    print("Each rank is another recorded second. The whole run, over the noiseless time:")
    for name, slowdown in replayed.items():
        print(f"  {name:<20}{slowdown}")
    print(f"\nMeasured on the two nodes, under 4% of noise:\n{table(runs)}\n")
    print("Lost: the share of the time spent in stalls, which are iterations over 0.5 ms late.")
    print("The favored span is the first 0.9 s of each second, for the plain job too.")
    if busy > QUIET:
        print(f"Other programs took {busy:.0%} of this machine meanwhile, and count as noise too.")
    print(f"Every iteration is drawn in {path}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
