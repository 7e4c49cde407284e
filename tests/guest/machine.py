"""Boots one guest with virtme-ng, to run one command."""

from __future__ import annotations

import os
import shlex
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from guest import CACHE, MOUNT
from lab import paths

# If the owner dies, so does the PID namespace, and qemu with it.
MORTAL = ("setpriv", "--pdeathsig=KILL", "unshare", "--pid", "--kill-child", "--mount-proc")


@dataclass(frozen=True)
class Image:
    kernel: Path
    root: Path | None  # None shows the guest this machine's files, without systemd
    builddir: str
    cgroup_version: int


@contextmanager
def boot(
    image: Image, name: str, command: str, cpus: str, link: socket.socket | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """The guest can change no file of the machine, and LINK is its only network."""
    (vmlinuz,) = image.kernel.glob("boot/vmlinuz-*")
    enter = [f"{MOUNT}/tests/guest/enter", str(image.kernel.relative_to(paths.CHECKOUT))]
    enter += [image.builddir, command]

    argv = [str(CACHE / "venv/bin/virtme-run"), "--disable-kvm", "--force-9p", "--mods=auto"]
    argv += [f"--kimg={vmlinuz}", f"--name={name}", f"--cpus={cpus}", "--memory=2G"]
    argv += ["--busybox=/bin/busybox", f"--rodir={MOUNT}={paths.CHECKOUT}"]
    argv += ["--overlay-rwdir=/etc", "--overlay-rwdir=/var", f"--script-sh={shlex.join(enter)}"]
    argv += ["--kopt=cosched.guest", "--kopt=net.ifnames=0", "--kopt=mitigations=off"]
    argv += ["--show-boot-console", "--kopt=loglevel=1"]  # for a panic
    argv += ["--kopt=tsc=nowatchdog"]  # to give up the TSC, the kernel patches itself; see ./enter
    argv += [f"--root={image.root}", "--systemd"] if image.root else []
    if image.cgroup_version == 1:
        argv += ["--kopt=SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"]
        argv += ["--kopt=systemd.unified_cgroup_hierarchy=0"]
    argv += ["--qemu-opts", "-drive", "driver=null-co,if=none,id=disk,read-zeroes=on"]
    argv += ["-cpu", "qemu64,vendor=GenuineIntel"]  # the emulated AMD has no hardware threads
    argv += ["-device", "virtio-blk-pci,drive=disk"]
    for tag, folder in (("usr", (image.root or Path("/")) / "usr"), ("checkout", paths.CHECKOUT)):
        share = f"local,path={folder},mount_tag={tag}"
        argv += ["-virtfs", f"{share},security_model=none,readonly=on,multidevs=remap"]
    if link:
        argv += ["-netdev", f"socket,id=link,fd={link.fileno()}"]
        argv += ["-device", f"virtio-net-pci,netdev=link,romfile=,mac=02:00:00:00:00:0{name[-1]}"]

    # qemu reopens its streams by name, which would truncate a file. So they are pipes.
    with subprocess.Popen(
        [*MORTAL, *argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[link.fileno()] if link else [],
        env={**os.environ, "PATH": paths.SYSTEM_PATH, "HOME": str(CACHE)},
    ) as guest:
        try:
            yield guest
        finally:
            guest.kill()
