"""A guest's root file system, and cosched built for it. Emulation is too slow to compile under."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from guest import CACHE, MOUNT
from guest.mirror import mirror, mirror_settings, this_release
from lab import paths, release
from lab.errors import require_success

SYSTEM_PACKAGES = "systemd-sysv dbus udev kmod python3-pytest"


def _bootstrap(debian: str, root: Path) -> None:
    if not root.exists():
        draft = root.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        print(f"guest: installing Debian {debian} into {root}", flush=True)
        _isolated('debootstrap --variant=minbase "$@"', debian, str(draft), mirror())
        (draft / "etc/apt/apt.conf.d/mirror").write_text(mirror_settings())
        (draft / "etc/dpkg/dpkg.cfg.d/no-sync").write_text("force-unsafe-io\n")  # it is a cache
        _chroot(draft, f"tests/lab/install-deps --install-without-services {SYSTEM_PACKAGES}")
        draft.rename(root)


def bootstrapped(debian: str, packages: str) -> Path:
    root = CACHE / f"debian-{debian}"
    _bootstrap(debian, root)
    _chroot(root, "tests/lab/install-deps build lab && apt-get clean")
    if packages:
        _chroot(root, f"tests/lab/install-deps --install-without-services {packages}")
    return root


def for_packages(packages: str) -> Path:
    """With the debs in /srv/debs, and the last release's in a folder below that.

    A guest has no network, so apt installs what they need here.
    """
    root = CACHE / "debian-bare"
    _bootstrap(this_release(), root)
    _isolated('make deb && rm -rf "$1" && cp -r build/debs "$1"', str(root / "srv/debs"))
    keep = 'cd "$1" && { test -d build/debs || make deb; } && cp -r build/debs "$2"'
    _isolated(keep, str(release.source(release.LAST)), str(root / "srv/debs" / release.LAST))
    slurm = "slurmd slurmctld slurm-client iproute2 linuxptp procps"
    _chroot(root, f"tests/lab/install-deps --install-without-services {slurm} {packages}")
    _chroot(root, "apt-get install --yes --no-install-recommends /srv/debs/*.deb")
    _chroot(root, "apt-get purge --yes '*cosched*' && apt-get clean")
    return root


def build(root: Path | None, settings: str) -> str:
    """Build all that a lab installs, for ROOT or this machine, and return the build folder."""
    folder = (CACHE / f"build-{root.name if root else 'host'}").relative_to(paths.CHECKOUT)
    command = f"make --silent --jobs={len(os.sched_getaffinity(0))} builddir={folder}"
    command += f" prefix={paths.PREFIX} sysconfdir={paths.POLICY.parent} {settings} guest-programs"
    if root:
        _chroot(root, command)
    else:
        _isolated(command)
    return str(folder)


def _chroot(root: Path, command: str) -> None:
    script = f"""
        mount --types proc proc "$1/proc"
        mount --rbind /dev "$1/dev"
        mount --rbind . "$1{MOUNT}"
        exec chroot "$1" env --chdir={MOUNT} LC_ALL=C.UTF-8 sh -ec "$2"
    """
    _isolated(script, str(root), command)


def _isolated(script: str, *arguments: str) -> None:
    """No mount or process outlives the script, and its output is shown only if it fails."""
    unshare = ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc"]
    done = subprocess.run(
        [*unshare, "sh", "-ec", script, "sh", *arguments],
        cwd=paths.CHECKOUT,
        env={**os.environ, "PATH": paths.SYSTEM_PATH, "MAKEFLAGS": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    require_success(done)
