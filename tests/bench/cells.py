"""The matrix of waits, and how the lab makes each kind of wait that it can."""

from __future__ import annotations

import itertools
from typing import NamedTuple

# Each with its word for tests/programs/waits.c.
HOWS = {"sleep-S": "sleep", "sleep-D": "block", "poll": "poll", "spin": "spin", "yield": "yield"}
WHOMS = ("kernel", "daemon", "chain", "thread", "other-node")
WAKERS = ("job", "timer", "network", "device")
# The computing between two waits. With just 1 s, a job that had once waited for the window would
# make all of its later requests in windows, and so hide its loss.
GRAINS_US = {"100us": 100, "10ms": 10_000, "1.1s": 1_100_000}
PERIOD_US = 1_000_000


class Wait(NamedTuple):
    how: str
    whom: str
    waker: str

    def sleeps(self) -> bool:
        return self.how.startswith("sleep")


class Daemon(NamedTuple):
    host: str
    command: str
    mount: str = ""  # it is ready when this is mounted, or else when it has printed a line


class Recipe(NamedTuple):
    arguments: str  # of waits, from its CPUs on
    daemons: list[Daemon]


WAITS = [Wait(how, *rest) for *rest, how in itertools.product(WHOMS, WAKERS, HOWS)]
BACKING = "backing"  # the folder with the file "page", which FUSE serves


def obstacle(wait: Wait) -> str:
    """Why the lab cannot make that wait, or nothing if it can."""
    if wait.whom == "kernel" and wait.waker == "timer":
        return "no call that we know has a user wait for a timer's worker on a given CPU"
    if wait.whom == "kernel" and wait.waker == "network":
        return "leaving packets to ksoftirqd takes settings of the whole machine"
    if wait.whom == "other-node" and wait.waker == "job":
        return "a job reaches another node only through the network"
    if wait.how == "sleep-D" and wait.whom in ("thread", "other-node"):
        return "only FUSE gives state D here, and the lab's is a daemon on the same node"
    if wait.how == "sleep-D" and wait.waker in ("timer", "network"):
        return "only FUSE gives state D here, and the lab's uses neither timer nor network"
    return ""


def is_known_loss(wait: Wait, grain_us: int) -> bool:
    """These look just like noise from inside the node. A thread of the job's own never does."""
    remote = wait.whom == "other-node"
    sleeper_is_seen = wait.sleeps() and not remote
    polls_on_a_timer = wait.waker == "timer" and wait.whom != "thread" and not sleeper_is_seen
    return polls_on_a_timer or (remote and grain_us >= PERIOD_US)


def _for_the_kernel(wait: Wait) -> str:
    if wait.how == "sleep-D":
        return "drain" if wait.waker == "job" else "sync"
    return "pty" if wait.waker == "job" else "aio"


def _through_fuse(wait: Wait, cpu: int) -> tuple[str, list[Daemon]]:
    mounts = ["/tmp/near", "/tmp/far"] if wait.whom == "chain" else ["/tmp/near"]
    daemons = [
        Daemon("n1", f"taskset -c {cpu} bindfs -f -s {source} {mount}", mount)
        for mount, source in zip(mounts, [*mounts[1:], BACKING])
    ]
    uncached = [*mounts, BACKING] if wait.waker == "device" else mounts
    return "read " + " ".join(f"{folder}/page" for folder in uncached), daemons[::-1]


def _through_relays(wait: Wait, cpu: int, other_cpu: int) -> tuple[str, list[Daemon]]:
    """In a chain, the waker wakes the first daemon, and that one the second."""
    remote = wait.whom == "other-node"
    host = "n2" if remote else "n1"
    manner = {"timer": "timer", "device": "disk"}.get(wait.waker, "message")
    answer = "memory" if wait.how in ("spin", "yield") else "n1:7100" if remote else "@job"
    request = first = f"{host}:7101" if remote or wait.waker == "network" else "@first"
    daemons = []
    if wait.waker == "network" and not remote:
        # The head shares the node's CPUs. Above the job, its server is as free as one elsewhere.
        request = "head:7102"
        server = f"taskset -c {other_cpu} chrt -f 45 relay wire {request} {first}"
        daemons.append(Daemon("head", server))
    call, relays = f"ask {request} {answer}", [f"{manner} {first} {answer}"]
    if wait.whom == "thread":
        return f"{call} {cpu} {relays[0]}", daemons
    if wait.whom == "chain":
        relays = [f"{manner} {first} @second", f"message @second {answer}"]
    return call, daemons + [Daemon(host, f"taskset -c {cpu} relay {each}") for each in relays]


def recipe(wait: Wait, cpu: int, other_cpu: int) -> Recipe:
    """The awaited task needs CPU. The rank that waits holds it if it can, and else the other."""
    daemons: list[Daemon] = []
    if wait.whom == "kernel":
        call = _for_the_kernel(wait)
    elif wait.how == "sleep-D":
        call, daemons = _through_fuse(wait, cpu)
    else:
        call, daemons = _through_relays(wait, cpu, other_cpu)
    away = wait.sleeps() or wait.whom == "other-node"
    cpus = f"{other_cpu} {cpu}" if away else f"{cpu} {other_cpu}"
    return Recipe(f"{cpus} {HOWS[wait.how]} {call}", daemons)
