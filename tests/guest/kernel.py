"""Debian's kernels, unpacked and never installed."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path

from guest import CACHE
from guest.mirror import private_apt


def unpacked(release: str) -> Path:
    """The folder that holds boot/ and lib/modules/ of that release's kernel."""
    folder = CACHE / f"linux-{release}"
    if not folder.exists():
        draft = folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        package = _download(release, draft / "apt")
        subprocess.run(["dpkg-deb", "--extract", package, draft], check=True)
        shutil.rmtree(draft / "apt")
        if not (draft / "lib").exists():
            (draft / "lib").symlink_to("usr/lib")
        (modules,) = (draft / "lib/modules").iterdir()
        # depmod would spend most of its time on drivers for hardware that no guest has.
        for drivers in (modules / "kernel/drivers").iterdir():
            if drivers.name not in ("block", "char", "net", "virtio"):
                shutil.rmtree(drivers)
        subprocess.run(["depmod", "--basedir", draft, modules.name], check=True)
        draft.rename(folder)
    return folder


def _download(release: str, state: Path) -> Path:
    apt = private_apt(release, state)
    (name,) = re.findall(
        r"Depends: (linux-image-\S+)", apt("apt-cache", "depends", "linux-image-amd64")
    )
    print(f"guest: unpacking {name}", flush=True)
    apt("apt-get", "download", "--quiet=2", name)
    (package,) = state.glob("*.deb")
    return package
