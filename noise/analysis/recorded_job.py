"""The watched jobs that the simulator predicts from: which records serve, and the job in them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from analysis import profile_file, records
from analysis.command import Failure, say, say_some
from analysis.engine import Superstep
from analysis.noise_record import Noise
from analysis.quantity import show_time
from analysis.records import Record

MOST_ASLEEP = 0.9
ASSUMED_GRAIN = 1e6
LEAST_GRAIN = 1e5  # a finer one would take minutes to simulate

Step = list[tuple[Record, Noise]]


def _flaw(record: Record) -> str | None:
    noise = record.noise
    if not noise or not noise.seen or not noise.ranks_time:
        return "in which no rank's noise was observed"
    if not record.watched:
        return f"of the class {record.class_name}, which moves the noise into its windows"
    if noise.asleep > MOST_ASLEEP * noise.ranks_time:
        return "whose ranks nearly always slept, and so met little of the noise"
    return None


def read(places: Sequence[Path]) -> list[Step]:
    everything, damaged = records.read(places)
    say_some([f"warning: left out {line}" for line in damaged])
    flaws = Counter(filter(None, map(_flaw, everything)))
    left_out = [f"{n:,} record{'s' * (n > 1)} {flaw}" for flaw, n in flaws.most_common()]
    if sum(flaws.values()) == len(everything):
        raise Failure(
            f"no prediction can be made from {left_out[0]}; "
            "run a busy job with --cosched=watch,report=DIR"
        )
    for line in left_out:
        say(f"warning: left out {line}")
    usable = [record for record in everything if not _flaw(record)]
    return [[(r, r.noise) for r in run if r.noise] for run in records.runs(usable)]


def cpus(steps: Sequence[Step]) -> int:
    noises = [noise for step in steps for _, noise in step]
    ranks = sum(noise.ranks_time for noise in noises) / sum(noise.seen for noise in noises)
    return min(max(1, round(ranks)), 4096)


def supersteps(steps: Sequence[Step], pattern: int, notes: list[str]) -> tuple[Superstep, ...]:
    """Those of the longest profiled step, on the node whose busiest rank computed the most."""
    profiles = [
        (
            max(noise.seen for _, noise in step),
            sum(time for _, time in profile.grains),
            record,
            profile,
        )
        for step in steps
        for record, noise in step
        if (profile := noise.profile) and profile.grains
    ]
    if not profiles:
        notes.append(
            f"The grain of {show_time(ASSUMED_GRAIN)} is assumed; give --grain, "
            "or watch an MPI job with --cosched=watch,profile."
        )
        return (Superstep(pattern, ASSUMED_GRAIN),)
    _, time, record, profile = max(profiles, key=lambda each: each[:2])
    count = sum(number for number, _ in profile.grains)
    whose = f"that of {record.program or 'the program'} in step {record.job}.{record.step}"
    if time / count < LEAST_GRAIN:
        notes.append(
            f"The grain is coarser than {whose}, which is {show_time(time / count)}, so the cost "
            "is a lower bound; --grain sets any other."
        )
        return (Superstep(pattern, LEAST_GRAIN),)
    notes.append(f"The grain is {whose}. Its ranks' slack is left out, and may absorb noise.")
    kinds = [(pattern, its_time / number, number) for number, its_time in profile.grains]
    return profile_file.shuffled(profile_file.in_shares(kinds, count))
