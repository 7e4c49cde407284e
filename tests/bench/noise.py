"""What daemon-like noise costs an Allreduce loop on two nodes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace

import apps
from analysis.turns import take_turns
from bench import choice, jobs, releases
from bench.estimate import mean, ratio
from bench.table import Row
from lab import PTP_POLICY, Lab
from lab.cluster import CLASS90 as CLASS90_LINE
from lab.cluster import PTP, SAMPLE_CLASS90
from lab.experiment import CLASS90, PLAIN, Setting, measure
from lab.stalls import Cost

NICE = Setting("nice -n -20", wrapper="nice -n -20", user="root")
FIFO = Setting("chrt -f 10", wrapper="chrt -f 10", user="root", realtime_percent=(100, 100))
LAST = replace(
    CLASS90,
    name=f"class90 of {releases.LAST}",
    srun_options=f"--cosched={releases.LAST_CLASS},strict",
)

SITE_PTP4L = (
    "ptp4l -S -q -i eth0 --free_running=1 --uds_address=/run/ptp4l --tx_timestamp_timeout=100"
    " --logSyncInterval=-2 --logAnnounceInterval=-2 --logMinDelayReqInterval=-2"
)


def calibrate(lab: Lab) -> int:
    return measure(lab, PLAIN, periods=1).trace.iterations


def _lost(costs: Sequence[Cost]) -> list[float]:
    return [100 * cost.lost_in_favored_span for cost in costs]


def _steps(costs: Sequence[Cost]) -> list[float]:
    return [cost.steps_per_second for cost in costs]


def against_peers(lab: Lab) -> Iterator[Row]:
    """Allreduce under 16 Hz × 2.5 ms of noise on each node, aligned by PTP"""
    lab.start_ptp_master(PTP + SAMPLE_CLASS90 + releases.LAST_CLASS_LINE)
    iterations = calibrate(lab)
    settings = [CLASS90, PLAIN, *(each for each in (NICE, FIFO) if choice.wanted(each.name))]
    settings += [LAST] if releases.LAST in releases.BOTH else []

    def run(setting: Setting, seed: int) -> Cost:
        with releases.last_with_ptp(lab) if setting == LAST else nullcontext():
            return measure(lab, setting, 6, seed, iterations).cost

    ours, *peers = take_turns(settings, choice.rounds(5), run)

    for setting, costs in zip(settings, (ours, *peers)):
        yield Row(f"Lost in the favored span, {setting.name}", mean(_lost(costs)), "%")
    for setting, costs in zip(settings[1:], peers):
        if setting != LAST:
            share = ratio(_lost(ours), _lost(costs))
            yield Row(f"Lost there, class90 / {setting.name}", share, "×", at_most=1 / 20)
    for setting, costs in zip(settings, (ours, *peers)):
        overall = mean([100 * cost.lost_overall for cost in costs])
        yield Row(f"Lost overall, {setting.name}", overall, "%")
    yield Row("Steps, class90 / plain", ratio(_steps(ours), _steps(peers[0])), "×", at_least=1)
    if LAST in settings:
        kept = ratio(_steps(ours), _steps(peers[-1]))
        yield Row(f"Steps, class90 / {LAST.name}", kept, "×", at_least=1)
    done = mean([100 * cost.noise_done for cost in ours])
    yield Row("Noise work done, class90", done, "%", at_least=95)


def cost_of_rescue(lab: Lab) -> Iterator[Row]:
    """The noise benchmark against the last release, and with ranks that print at 10 Hz"""
    iterations = calibrate(lab)
    printing = replace(CLASS90, wrapper="env LD_PRELOAD=./printing.so")
    unrescued = replace(printing, srun_options="--cosched=unrescued,strict")

    def run(turn: tuple[str, Setting], seed: int) -> float:
        name, setting = turn
        releases.use(lab, name)
        apps.shell(
            f"{apps.CC} -shared -fPIC -o printing.so {jobs.PROGRAMS}/printing.c",
            lab.prefix,
            lab.shared,
        )
        lab.start_ptp_master(PTP_POLICY + "ClassName=unrescued Rescue=no Window=fixed\n")
        return _lost([measure(lab, setting, 6, seed, iterations).cost])[0]

    turns = [(releases.CHECKOUT, printing), (releases.CHECKOUT, unrescued)]
    prints, bare, ours, *last = take_turns(turns + [(n, CLASS90) for n in releases.BOTH], 5, run)
    yield Row("Lost in the favored span", mean(ours), "%")
    for peers in last:
        yield Row(f"Lost there, against {releases.LAST}", ratio(ours, peers), "×", at_most=1)
    yield Row("Lost there with printing", mean(prints), "%")
    yield Row("Lost there with printing, against Rescue=no", ratio(prints, bare), "×", at_most=1.25)


def with_skew(lab: Lab, setting: Setting, skew_ms: int, seed: int, iterations: int) -> Cost:
    lab.reset()  # a daemon would take a change of offset for a fault
    lab.policy("ClockSource=ptp\nPtpSocket=/run/ptp4l\n" + CLASS90_LINE)
    options = {"head": "", "n1": "-s", "n2": f"-s --delayAsymmetry={skew_ms * 10**6}"}
    with ExitStack() as stack:
        for host, own in options.items():
            stack.enter_context(jobs.background(lab, f"{SITE_PTP4L} {own}", host))
        return measure(lab, setting, 6, seed, iterations).cost


def out_of_step(lab: Lab) -> Iterator[Row]:
    """The same under class90, with one node's ptp4l wrong by 500 ms"""
    iterations = calibrate(lab)
    aligned, skewed = take_turns(
        (0, 500), 4, lambda skew_ms, seed: with_skew(lab, CLASS90, skew_ms, seed, iterations)
    )
    for name, costs in (("aligned", aligned), ("500 ms apart", skewed)):
        yield Row(f"Lost in n1's favored span, {name}", mean(_lost(costs)), "%")
        yield Row(f"Lost overall, {name}", mean([100 * cost.lost_overall for cost in costs]), "%")
    yield Row("Steps, 500 ms apart / aligned", ratio(_steps(skewed), _steps(aligned)), "×")
