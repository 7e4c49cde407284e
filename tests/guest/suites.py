"""Which tests run on which system."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Suite:
    kernel: str  # the Debian release whose kernel boots, or kernel.BUDGETS
    topics: tuple[str, ...]  # each names a file inside/test_TOPIC.py
    debian: str | None = None  # the release that runs under systemd, else this machine's files
    peer: str | None = None  # what a second guest runs
    cpus: str = "2"  # as for qemu's -smp
    cgroup_version: int = 2
    settings: str = ""  # for make
    packages: str = ""  # that its Debian release needs beside the usual ones
    packaged: bool = False  # a bare root of this machine's release, for the debs to go into


WITH_SMT = "4,sockets=2,cores=1,threads=2"

SUITES = {
    "observer-5.10": Suite("bullseye", ("observer",)),
    "observer-6.1": Suite("bookworm", ("observer",)),
    "linux-6.1": Suite("bookworm", ("kernel", "clock_steps")),
    "linux-6.12": Suite("trixie", ("kernel", "clock_steps")),
    "shrink-6.1": Suite("bookworm", ("shrink",)),
    "shrink-6.12": Suite("trixie", ("shrink",)),
    "windows-6.1": Suite("bookworm", ("windows",), cpus="4"),
    "windows-6.12": Suite("trixie", ("windows",), cpus="4"),
    "ticks": Suite("trixie", ("ticks",), peer="python3 -m guest.inside.ticking"),
    "tuned": Suite("trixie", ("tuned",), "trixie", packages="tuned irqbalance"),
    "lift-v1": Suite("budgets", ("lift",), "trixie", cgroup_version=1),
    "lift-v2": Suite("budgets", ("lift",), "trixie"),
    "newest-slurm": Suite("trixie", ("newest_slurm",), "testing"),
    "rescue-6.1": Suite("bookworm", ("rescue",)),
    "rescue-6.12": Suite("trixie", ("rescue",)),
    "large": Suite("trixie", ("large",), "trixie", cpus=WITH_SMT),
    "two-clocks": Suite("trixie", ("two_clocks",), peer="python3 -m guest.inside.pair"),
    "demo": Suite("trixie", ("demo",)),
    "debian-13": Suite("trixie", ("observer", "systemd", "watch"), "trixie", packages="cron"),
    "debian-13-demo": Suite("trixie", ("demo",), debian="trixie"),
    "debian-testing": Suite("trixie", ("observer", "systemd", "watch"), "testing", packages="cron"),
    "packages": Suite("trixie", ("packages",), packaged=True),
    "ansible": Suite("trixie", ("ansible",), packages="ansible-core", packaged=True),
    "isolate-v1": Suite("bookworm", ("isolate",), cpus=WITH_SMT, cgroup_version=1),
    "isolate-v2": Suite("bookworm", ("isolate",), cpus=WITH_SMT),
    "no-libcgroup-v1": Suite(
        "bookworm", ("isolate",), cpus=WITH_SMT, cgroup_version=1, settings="with_libcgroup=no"
    ),
    "no-libcgroup-v2": Suite("bookworm", ("isolate",), cpus=WITH_SMT, settings="with_libcgroup=no"),
    "isolate-v1-systemd": Suite(
        "bookworm", ("isolate",), "trixie", cpus=WITH_SMT, cgroup_version=1
    ),
    "isolate-v2-systemd": Suite("trixie", ("isolate",), "trixie", cpus=WITH_SMT),
}
