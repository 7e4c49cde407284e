"""The time of a whole run on a hundred ranks, replayed from recordings under the real daemon."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from analysis.turns import take_turns
from bench import choice, jobs, releases, simulator
from bench.estimate import Estimate, less, over
from bench.table import Row
from lab import Lab, replay
from lab.cluster import PTP, SAMPLE_CLASS90
from lab.experiment import noise_everywhere
from lab.paths import TOOLS

ROUNDS, SECONDS = 3, 17
RANKS = 2 * ROUNDS * SECONDS
POLICY = (
    PTP
    + SAMPLE_CLASS90
    + "ClassName=fixed90 Window=fixed\nClassName=fixed94 Duty=94 Window=fixed\n"
    + releases.LAST_CLASS_LINE
)
SETTINGS = {"plain": "", "elastic": "class90", "Duty=90": "fixed90", "Duty=94": "fixed94"}
CLASSES = {**SETTINGS, releases.LAST: releases.LAST_CLASS}

COLLECTD = f"""
BaseDir "/tmp"
PluginDir "{TOOLS}/usr/lib/collectd"
TypesDB "{TOOLS}/usr/share/collectd/types.db"
Interval 10
""" + "".join(
    f"LoadPlugin {name}\n"
    for name in ("cpu", "memory", "load", "df", "interface", "processes", "csv")
)
SCRAPE = "exec 3<>/dev/tcp/127.0.0.1/9100; echo -e 'GET /metrics HTTP/1.0\\r\\n\\r' >&3; cat <&3"
HEALTH = "df; free; ps -eo user,pcpu,comm; grep -c . /proc/mounts; ip address"


def _every(seconds: float, command: str) -> str:
    return f'bash -ec "while sleep {seconds}; do ({command}) >/dev/null; done"'


# No interval is whole seconds but collectd's, as real nodes' daemons start at any phase.
DAEMONS = (
    f"{TOOLS}/usr/bin/prometheus-node-exporter --web.listen-address=127.0.0.1:9100 2>/dev/null",
    f"{TOOLS}/usr/sbin/collectd -f -C collectd.conf >/dev/null 2>&1",
    _every(14.9, SCRAPE),
    _every(29.7, HEALTH),
)


@contextmanager
def real_daemons_on(lab: Lab, nodes: list[str]) -> Iterator[None]:
    (lab.shared / "collectd.conf").write_text(COLLECTD)
    with ExitStack() as stack:
        for node in nodes:
            for daemon in DAEMONS:
                jobs.wait_for_any_phase()
                stack.enter_context(jobs.background(lab, daemon, node))
        yield


def _replay(
    lab: Lab, names: list[str], beside: Callable[[int], AbstractContextManager[object]]
) -> dict[str, Estimate]:
    def record(name: str, seed: int) -> None:
        options = f"--cosched={CLASSES[name]},strict" if CLASSES[name] else ""
        with releases.last_with_ptp(lab) if name == releases.LAST else nullcontext():
            jobs.wait_for_any_phase()
            with beside(seed):
                replay.record(lab, options, lab.shared / name, SECONDS)

    names = [*names, releases.LAST] if releases.LAST in releases.BOTH else names
    take_turns(names, ROUNDS, record)
    return {name: replay.slowdown(lab, lab.shared / name, RANKS) for name in names}


def lost(slowdown: Estimate) -> Estimate:
    return Estimate(*(1 - 1 / each for each in slowdown))


def _gains(got: dict[str, Estimate], at_least: float) -> Iterator[Row]:
    for name, slowdown in got.items():
        yield Row(f"Run time over noiseless, {name}", slowdown, "×")
    yield Row("Speed, elastic / plain", over(got["plain"], got["elastic"]), "×", at_least=at_least)
    if last := got.get(releases.LAST):
        yield Row(f"Speed, {releases.LAST} / plain", over(got["plain"], last), "×")
        yield Row(f"Speed, elastic / {releases.LAST}", over(last, got["elastic"]), "×", at_least=1)


def injected(lab: Lab) -> Iterator[Row]:
    """Replayed, not measured: 102 ranks at a grain of 1 ms, with 1% of injected noise"""

    def beside(seed: int) -> AbstractContextManager[object]:
        return noise_everywhere(lab, 1000 * seed, SECONDS + 60, replay.NOISE)

    lab.start_ptp_master(POLICY)
    if not choice.wanted("Duty, simulated"):
        yield from _gains(_replay(lab, ["plain", "elastic"], beside), at_least=1.4)
        return
    replay.record(lab, "", lab.shared / "quiet", 25, "root")
    got = _replay(lab, list(SETTINGS), beside)
    yield from _gains(got, at_least=1.4)
    yield Row("Elastic, less Duty=90", less(got["elastic"], got["Duty=90"]), "", at_most=0)
    yield Row("Elastic, less Duty=94", less(got["elastic"], got["Duty=94"]), "", at_most=0.005)
    for name, job_class in SETTINGS.items():
        job = f"--nodes {RANKS} --grain {replay.GRAIN} --noise {replay.NOISE} --noise quiet"
        job += f" --class {job_class}" if job_class else ""
        try:
            simulated = simulator.slowdown(lab, job, "root")
        except simulator.TooThin as answer:
            print(f"  {name}: {answer}")
            continue
        share = over(lost(simulated), lost(got[name]))
        yield Row(f"Time lost, simulated / replayed, {name}", share, "×", 1.25, 0.75)


def real_daemons(lab: Lab) -> Iterator[Row]:
    """Replayed, not measured: 102 ranks beside node exporter, collectd and a health check"""
    lab.start_ptp_master(POLICY)
    with real_daemons_on(lab, lab.nodes):
        got = _replay(lab, ["plain", "elastic"], lambda _: ExitStack())
    yield from _gains(got, at_least=1)
