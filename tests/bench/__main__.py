"""Measures cosched against its targets.

The status is 0 if all are met, 1 if one is missed, 3 if none is missed but one is not shown, and
4 if a benchmark fails to run.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from bench import (
    applications,
    bystanders,
    detach,
    flips,
    floor,
    footprint,
    large,
    launch,
    long_work,
    measuring,
    neighbour,
    noise,
    ordinary,
    own_noise,
    peers,
    placement,
    replay,
    simulator,
    site_report,
    stepd,
    table,
    threads,
    trial,
    waits,
    watch_cost,
    watch_report,
    watch_time,
    window,
)
from lab import BINDING_NODE, Lab, LabError
from lab.cluster import SAMPLE_POLICY
from lab.load import QUIET, OtherLoad

BENCHMARKS: dict[str, Callable[[Lab], Iterable[table.Row]]] = {
    "peers": peers.compare,
    "replay": replay.injected,
    "daemons": replay.real_daemons,
    "watch-time": watch_time.whole_jobs,
    "watch-steps": watch_time.short_steps,
    "watch-cost": watch_cost.against_the_truth,
    "watch-ranking": watch_cost.ranking,
    "watch-quiet": watch_cost.quiet,
    "watch-report": watch_report.whole_machine,
    "window": window.lengths,
    "window-spread": window.spread,
    "window-replies": window.replies,
    "floor-levels": floor.levels,
    "floor-cost": floor.cost,
    "long-work-simulated": long_work.simulated,
    "long-work-replayed": long_work.replayed,
    "spare-core": simulator.against_a_spare_core,
    "delay-requests": simulator.delay_requests,
    "trial-null": trial.null,
    "trial-truth": trial.truth,
    "trial-counting": trial.counting,
    "gc-mpi": own_noise.mpi_loop,
    "gc-ddp": own_noise.ddp,
    "gc-none": own_noise.no_garbage,
    "defer": own_noise.deferred,
    "noise": noise.against_peers,
    "waits-one-node": waits.one_node,
    "waits-two-nodes": waits.two_nodes,
    "ordinary-one-node": ordinary.one_node,
    "ordinary-two-nodes": ordinary.two_nodes,
    "ordinary-paused-one-node": ordinary.paused_on_one_node,
    "ordinary-paused-two-nodes": ordinary.paused_on_two_nodes,
    "ordinary-noise": noise.cost_of_rescue,
    "large-steady": large.steady,
    "large-periods": large.periods,
    "large-births": large.births,
    "large-launch": large.launch,
    "plain-launch": launch.without_plugin,
    "skew": noise.out_of_step,
    "flips": flips.timing,
    "many-threads": flips.many_threads,
    "footprint": footprint.steady,
    "memory": footprint.most_threads,
    "bystanders": bystanders.wake_and_switch,
    "launch": launch.added_time,
    "lammps": applications.lammps,
    "hpcc": applications.hpcc,
    "one-core": applications.two_ranks_on_one_core,
    "checkpoint": detach.checkpoint,
    "pair": detach.pair,
    "tiny-writes": detach.tiny_writes,
    "helper": threads.helper,
    "new-thread": threads.new_thread,
    "neighbour-steps": neighbour.cost_beside,
    "neighbour-share": neighbour.shared_cpu,
    "neighbour-suspended": neighbour.suspended,
    "neighbour-health": neighbour.health_check,
    "stepd": stepd.service,
    "launcher": stepd.launcher,
    "pin": placement.pin,
    "balance": placement.balance,
    "injection": measuring.injected,
    "resolution": measuring.resolution,
    "report": measuring.large_report,
    "records": measuring.many_records,
    "prediction": simulator.against_the_lab,
    "papers": simulator.papers,
    "full-scale": simulator.full_scale,
}
WITHOUT_LAB: dict[str, Callable[[], Iterable[table.Row]]] = {"site-report": site_report.month}
NAMES = [*BENCHMARKS, *WITHOUT_LAB]
FAILED = "FAILED"
STATUSES = {FAILED: 4, table.MISSED: 1, table.NOT_SHOWN: 3}
# The others have two nodes of one CPU.
LAYOUTS: dict[str, dict[str, Any]] = {
    "neighbour-steps": {"nodes": 1, "cpus_per_node": 2},
    "neighbour-share": {"nodes": 1, "cpus_per_node": 2},
    "peers": peers.LAYOUT,
    "window-spread": BINDING_NODE,
    "floor-levels": BINDING_NODE,
    "pin": BINDING_NODE,
    "waits-one-node": BINDING_NODE,
    "ordinary-one-node": BINDING_NODE,
    "ordinary-paused-one-node": {"nodes": 2, "cpus_per_node": 2},
    **{name: large.LAYOUT for name in BENCHMARKS if name.startswith("large-")},
    "memory": {"nodes": 1, "cpus_per_node": 2},
    "bystanders": BINDING_NODE,
    "balance": BINDING_NODE,
}


def _print_table(measured: Iterable[table.Row]) -> set[str]:
    outcomes = set()
    print(table.HEADER)
    for row in measured:
        print(table.render(row), flush=True)
        outcomes.add(row.met())
    return outcomes


def run(name: str) -> set[str]:
    """Print a benchmark's table, and return its rows' outcomes."""
    if name in WITHOUT_LAB:
        print(f"{name}: {WITHOUT_LAB[name].__doc__}", flush=True)
        return _print_table(WITHOUT_LAB[name]())
    print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
    with Lab(**LAYOUTS.get(name, {})) as lab:
        lab.policy(SAMPLE_POLICY)
        start_s, other_load = time.monotonic(), OtherLoad()
        try:
            outcomes = _print_table(BENCHMARKS[name](lab))
        except (LabError, subprocess.SubprocessError):
            print(lab.logs(lines=20), file=sys.stderr)
            raise
        took_s, busy = time.monotonic() - start_s, other_load.share()
    warning = ", which colours these figures" if busy > QUIET else ""
    print(f"  In {took_s:.0f} s. Other programs took {busy:.1%} of the machine{warning}.\n")
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    asked = parser.parse_args().names or NAMES
    # The start of a name, such as ordinary, stands for all that have it.
    names: list[str] = []
    for word in asked:
        group = [name for name in NAMES if name.startswith(f"{word}-")]
        if word not in NAMES and not group:
            parser.error(f"no benchmark {word}; there are {', '.join(NAMES)}")
        names += [word] if word in NAMES else group

    outcomes = {}
    for name in names:
        try:
            outcomes[name] = run(name)
        except (LabError, subprocess.SubprocessError) as error:
            print(f"bench: {name} FAILED: {error}", file=sys.stderr)
            outcomes[name] = {FAILED}
        except KeyboardInterrupt:
            return 130
    found = {kind: [name for name, its in outcomes.items() if kind in its] for kind in STATUSES}
    lines = [f"{kind.capitalize()}: {', '.join(each)}" for kind, each in found.items() if each]
    print("\n".join(lines) or "Every target was met.")
    return next((STATUSES[kind] for kind, each in found.items() if each), 0)


if __name__ == "__main__":
    sys.exit(main())
