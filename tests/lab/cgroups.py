"""The lab's own branch of the machine's cgroup tree.

Every host sees that branch as the root, so whatever Slurm or cosched creates or switches on stays
inside it, and removing the branch removes it all.
"""

from __future__ import annotations

import errno
import os
import re
from pathlib import Path

from lab.waiting import wait_until

MOUNT = Path("/sys/fs/cgroup")
BRANCH = "cosched-lab"

# The other v1 hierarchies are not mounted in the lab, which so stays under its owner's limits.
V1_CONTROLLERS = ("cpu", "cpuacct", "cpuset", "devices", "freezer")

# Slurm may remove a cgroup at any moment, and a file of it that is already open then gives ENODEV.
REMOVED = (errno.ENOENT, errno.ENODEV)


def version() -> int:
    return 2 if (MOUNT / "cgroup.controllers").exists() else 1


def usable() -> bool:
    return os.access(MOUNT if version() == 2 else MOUNT / "freezer", os.W_OK)


def _hierarchies() -> list[Path]:
    if version() == 2:
        return [MOUNT]
    # Controllers that share a hierarchy are links to a folder such as "cpu,cpuacct".
    return sorted({(MOUNT / name).resolve() for name in V1_CONTROLLERS if (MOUNT / name).exists()})


def _has_branch(hierarchy: Path) -> bool:
    # With CONFIG_RT_GROUP_SCHED, a new v1 CPU cgroup has no real-time budget.
    return "cpu" not in hierarchy.name.split(",")


def v1_mounts() -> list[str]:
    """The controller list of each v1 hierarchy that hosts mount; none on v2."""
    return [] if version() == 2 else [hierarchy.name for hierarchy in _hierarchies()]


def roots() -> list[Path]:
    """The cgroups that hosts see as the root, one in each hierarchy."""
    return [top / BRANCH if _has_branch(top) else top for top in _hierarchies()]


def homes(host: str) -> list[Path]:
    """The cgroups that a host's programs start in. On v2, slurmd shares with no other host."""
    # With a scope's name, cosched would take all that runs there for a user's.
    return [MOUNT / BRANCH / host] if version() == 2 else roots()


def add_host(host: str, init_pid: int) -> None:
    if version() == 2:
        homes(host)[0].mkdir()
        # Slurm expects the tree that systemd makes, with PID 1 in a leaf of this name.
        (MOUNT / BRANCH / "init.scope/cgroup.procs").write_text(str(init_pid))


def create() -> None:
    for root in roots():
        root.mkdir(exist_ok=True)
        if version() == 1 and root.name == BRANCH:
            for name in ("cpuset.cpus", "cpuset.mems"):
                if (root / name).exists():
                    (root / name).write_text((root.parent / name).read_text())
    if version() == 2:
        # No controller is handed down, or the branch's root could hold no process, and slurmstepd
        # moves there at the end of each step.
        for name in ("init.scope", "system.slice"):
            (MOUNT / BRANCH / name).mkdir()


def existing() -> list[Path]:
    """Every cgroup that belongs to a lab, children first."""
    tops: list[Path] = []
    for hierarchy in _hierarchies():
        if _has_branch(hierarchy):
            tops.append(hierarchy / BRANCH)
        else:
            # Without a branch, ours are those that cosched has named after a node of the lab.
            tops += [top for top in hierarchy.glob("cosched*") if _names_a_node(top.name)]
    return [Path(folder) for top in tops for folder, _, _ in os.walk(top, topdown=False)]


def _names_a_node(name: str) -> bool:
    return re.search(r"[-_.](head|n\d+)($|[-_.])", name) is not None


def thaw() -> None:
    """Let suspended jobs run: in the v1 freezer even SIGKILL waits."""
    for cgroup in existing():
        try:
            if (cgroup / "freezer.state").exists():
                (cgroup / "freezer.state").write_text("THAWED")
        except OSError as error:
            if error.errno not in REMOVED:
                raise


def sweep() -> None:
    """Remove the lab's cgroups, once the processes of its dying hosts have left them."""
    thaw()
    wait_until(_remove_empty, f"the processes in the cgroup {BRANCH} to end", timeout=30)


def _remove_empty() -> bool:
    for cgroup in existing():
        try:
            cgroup.rmdir()
        except OSError as error:
            if error.errno not in (errno.EBUSY, *REMOVED):
                raise
    return not existing()
