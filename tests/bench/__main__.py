"""Measures cosched against its targets. Exits with 1 if one is missed."""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

from bench import (
    applications,
    detach,
    flips,
    launch,
    measuring,
    neighbour,
    noise,
    placement,
    simulator,
    stepd,
    table,
    threads,
)
from lab import BINDING_NODE, Lab, LabError
from lab.load import QUIET, OtherLoad

BENCHMARKS: dict[str, Callable[[Lab], Iterable[table.Row]]] = {
    "noise": noise.against_peers,
    "skew": noise.out_of_step,
    "flips": flips.timing,
    "many-threads": flips.many_threads,
    "footprint": flips.footprint,
    "launch": launch.added_time,
    "lammps": applications.lammps,
    "hpcc": applications.hpcc,
    "one-core": applications.two_ranks_on_one_core,
    "checkpoint": detach.checkpoint,
    "pair": detach.pair,
    "tiny-writes": detach.tiny_writes,
    "helper": threads.helper,
    "new-thread": threads.new_thread,
    "neighbour": neighbour.cost_beside,
    "stepd": stepd.service,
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
# The others have two nodes of one CPU.
LAYOUTS: dict[str, dict[str, Any]] = {
    "neighbour": {"nodes": 1, "cpus_per_node": 2},
    "pin": BINDING_NODE,
    "balance": BINDING_NODE,
}


def run(name: str) -> bool:
    """Print a benchmark's table, and tell whether it has missed no target."""
    print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
    with Lab(**LAYOUTS.get(name, {})) as lab:
        start_s, other_load = time.monotonic(), OtherLoad()
        try:
            rows = list(BENCHMARKS[name](lab))
        except (LabError, subprocess.SubprocessError):
            print(lab.logs(lines=20), file=sys.stderr)
            raise
        took_s, busy = time.monotonic() - start_s, other_load.share()
    warning = ", which colours these figures" if busy > QUIET else ""
    print(table.render(rows))
    print(f"  In {took_s:.0f} s. Other programs took {busy:.1%} of the machine{warning}.\n")
    return all(row.met() != table.MISSED for row in rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark {unknown[0]}; there are {', '.join(BENCHMARKS)}")

    failed = []
    for name in names:
        try:
            if not run(name):
                failed.append(name)
        except (LabError, subprocess.SubprocessError) as error:
            print(f"bench: {name} FAILED: {error}", file=sys.stderr)
            failed.append(name)
        except KeyboardInterrupt:
            return 130
    print(f"Missed a target or failed: {', '.join(failed)}" if failed else "No target was missed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
