"""Whether this machine can hold a lab."""

from __future__ import annotations

import os
import shutil
import subprocess

from lab import cgroups, paths

PROGRAMS = ("ip", "munged", "nsenter", "setpriv", "slurmctld", "slurmd", "srun", "unshare")


def why_unavailable() -> str | None:
    """Return the reason and the remedy, or None if a lab should work."""
    if os.geteuid() != 0:
        return "the lab needs root, to make namespaces and cgroups"
    missing = [name for name in PROGRAMS if not shutil.which(name, path=paths.SYSTEM_PATH)]
    if missing:
        return f"the lab needs {', '.join(missing)}; run tests/lab/install-deps lab"
    probe = subprocess.run(
        ["unshare", "--cgroup", "--ipc", "--mount", "--net", "--pid", "--uts", "true"],
        env={"PATH": paths.SYSTEM_PATH},
        capture_output=True,
        text=True,
    )
    if probe.returncode != 0:
        return f"the lab needs namespaces; a container must be privileged ({probe.stderr.strip()})"
    if not cgroups.usable():
        return "the lab needs cgroup v2, or v1 with the freezer, writable under /sys/fs/cgroup"
    return None
