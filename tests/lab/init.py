"""PID 1 of a host: furnishes its namespaces, reaps orphans and collects syslog.

    init.py HOSTNAME ETC SYSLOG [V1_HIERARCHY...]

It prints "ready", and exits when its standard input closes, which happens however the lab's owner
ends. The kernel then kills the host's other processes, and its mounts and links go with them.
This file runs on its own, since the mounts that it makes may hide the checkout.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import socket
import stat
import sys

MS_BIND = 0x1000
MNT_DETACH = 2

DEVICES = {
    "fuse": (10, 229),
    "null": (1, 3),
    "zero": (1, 5),
    "full": (1, 7),
    "random": (1, 8),
    "urandom": (1, 9),
    "tty": (5, 0),
    "ptmx": (5, 2),
}

libc = ctypes.CDLL(None, use_errno=True)


def check(result: int, path: str) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)


def mount(kind: str, target: str, options: str = "") -> None:
    os.makedirs(target, 0o755, exist_ok=True)
    name = kind.encode()
    check(libc.mount(name, target.encode(), name, ctypes.c_ulong(0), options.encode()), target)


def bind(source: str, target: str) -> None:
    check(libc.mount(source.encode(), target.encode(), None, ctypes.c_ulong(MS_BIND), None), target)


def mount_dev() -> None:
    """A /dev of the host's own has room for /dev/log, and holds no hardware clock."""
    mount("tmpfs", "/dev", "mode=755")
    for name, number in DEVICES.items():
        os.mknod(f"/dev/{name}", stat.S_IFCHR | 0o666, os.makedev(*number))
    os.symlink("/proc/self/fd", "/dev/fd")
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        os.symlink(f"/proc/self/fd/{fd}", f"/dev/{name}")
    mount("devpts", "/dev/pts", "newinstance,gid=5,mode=620")
    mount("tmpfs", "/dev/shm", "mode=1777")


def mount_sys(v1_hierarchies: list[str]) -> None:
    # Unmounted rather than covered: libraries look for cgroups in the table of mounts.
    check(libc.umount2(b"/sys", MNT_DETACH), "/sys")
    mount("sysfs", "/sys")
    if not v1_hierarchies:
        mount("cgroup2", "/sys/fs/cgroup")
        return
    mount("tmpfs", "/sys/fs/cgroup", "mode=755")
    for controllers in v1_hierarchies:
        mount("cgroup", f"/sys/fs/cgroup/{controllers}", controllers)
        if "," in controllers:
            for name in controllers.split(","):
                os.symlink(controllers, f"/sys/fs/cgroup/{name}")


def collect_syslog(listener: socket.socket, path: str) -> None:
    with open(path, "ab", buffering=0) as log:
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            log.write(listener.recv(65536).rstrip(b"\0\n") + b"\n")


def main() -> None:
    hostname, etc, syslog, *v1_hierarchies = sys.argv[1:]
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so the kernel reaps for us
    socket.sethostname(hostname)
    with open("/proc/self/comm", "w") as comm:
        comm.write("init")

    umask = os.umask(0)
    mount("proc", "/proc")
    mount("tmpfs", "/run", "mode=755")
    mount("tmpfs", "/tmp", "mode=1777")
    mount_dev()
    mount_sys(v1_hierarchies)
    for name in os.listdir(etc):
        bind(f"{etc}/{name}", f"/etc/{name}")
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    listener.bind("/dev/log")
    os.umask(umask)

    print("ready", flush=True)
    collect_syslog(listener, syslog)


if __name__ == "__main__":
    main()
