"""Installs the checkout where the lab's users can read it, which the checkout may not be."""

from __future__ import annotations

import os
import shutil
import subprocess

from lab import paths
from lab.errors import require_success


def install_cosched() -> None:
    done = subprocess.run(
        [
            "make",
            "--silent",
            f"--jobs={len(os.sched_getaffinity(0))}",
            "install",
            "install-lab",
            "DESTDIR=",
            f"prefix={paths.PREFIX}",
            f"sysconfdir={paths.POLICY.parent}",
            f"builddir={paths.BUILDDIR}",
        ],
        cwd=paths.CHECKOUT,
        capture_output=True,
        text=True,
    )
    require_success(done)


def install_tools() -> None:
    """Copy the programs that install-deps has unpacked."""
    for folder in ("bin", "sbin"):
        if (source := paths.TOOLS / "usr" / folder).is_dir():
            shutil.copytree(source, paths.PREFIX / folder, dirs_exist_ok=True)
