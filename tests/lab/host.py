"""One host of the lab: a set of namespaces, and the way into them."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab import accounts, cgroups, paths
from lab.errors import LabError

CLONE_NEWPID = 0x20000000
NAMESPACES = ("--cgroup", "--ipc", "--mount", "--net", "--uts")  # and PID, see _children_in()
NO_CLOCK_SETTING = ("setpriv", "--bounding-set=-sys_time", "--inh-caps=-sys_time")

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result != 0:
        raise LabError(f"cannot change PID namespace: {os.strerror(ctypes.get_errno())}")


@contextmanager
def _children_in(init_pid: int | None) -> Iterator[None]:
    """Have this thread's children born in that process's PID namespace, or in a new one.

    nsenter and unshare would have to fork for this. A Popen would then stand for the go-between,
    and its signals would miss the command.
    """
    with open("/proc/self/ns/pid") as own:
        try:
            if init_pid is None:
                _check(_libc.unshare(CLONE_NEWPID))
            else:
                with open(f"/proc/{init_pid}/ns/pid") as other:
                    _check(_libc.setns(other.fileno(), CLONE_NEWPID))
            yield
        finally:
            _check(_libc.setns(own.fileno(), CLONE_NEWPID))


def _in_cgroups(folders: Sequence[Path]) -> list[str]:
    """A command prefix that moves the command to those cgroups."""
    joins = "".join(f"echo 0 >{folder}/cgroup.procs; " for folder in folders)
    return ["sh", "-ec", joins + 'exec "$@"', "sh"]


class Host:
    """The namespaces live from construction until close(), or until this process dies."""

    def __init__(self, name: str, address: str, cpus: Sequence[int]) -> None:
        self.name = name
        self.address = address
        self.cpus = list(cpus)
        self.syslog = paths.LOG / f"{name}.syslog"
        self._on_own_cpus = ["taskset", "--cpu-list", ",".join(map(str, cpus))]
        self._children: list[subprocess.Popen[str]] = []

        argv = [*_in_cgroups(cgroups.roots()), "unshare", *NAMESPACES]
        argv += [*self._on_own_cpus, *NO_CLOCK_SETTING]
        argv += [sys.executable, "-I", "-S", str(Path(__file__).with_name("init.py"))]
        argv += [name, str(paths.ETC), str(self.syslog), *cgroups.v1_mounts()]
        with _children_in(None):
            self._init = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                cwd="/",
                env={"PATH": paths.SYSTEM_PATH},
                start_new_session=True,
            )
        self.pid = self._init.pid  # of its PID 1, as seen from outside

    def wait_ready(self) -> None:
        assert self._init.stdout
        line = self._init.stdout.readline()
        if line != "ready\n":
            raise LabError(f"cannot set up {self.name}:\n{line}{self._init.stdout.read()}")
        cgroups.add_host(self.name, self.pid)

    def path(self, inside: str | Path) -> Path:
        return Path(f"/proc/{self.pid}/root") / Path(inside).relative_to("/")

    def spawn(
        self, argv: Sequence[str], user: str, env: Mapping[str, str], cwd: Path, **popen: Any
    ) -> subprocess.Popen[str]:
        """Start a program on this host. Each link of the chain executes the next."""
        account = accounts.find(user)
        env = {"HOME": str(account.home), "USER": user, "LOGNAME": user, **env}
        chain = [
            *_in_cgroups(cgroups.homes(self.name)),
            "nsenter",
            f"--target={self.pid}",
            *NAMESPACES,
        ]
        chain += [*self._on_own_cpus, *NO_CLOCK_SETTING]
        chain += [f"--reuid={account.uid}", f"--regid={account.uid}", "--init-groups"]
        chain += ["env", "--ignore-environment", "--default-signal", f"--chdir={cwd}"]
        chain += [f"{key}={value}" for key, value in env.items()]
        popen.setdefault("start_new_session", True)
        with _children_in(self.pid):
            child = subprocess.Popen(
                [*chain, *argv],
                env={"PATH": paths.SYSTEM_PATH},
                umask=0o022,
                text=True,
                errors="replace",
                **popen,
            )
        child.args = list(argv)  # error messages need not show the chain
        self.reap()
        self._children.append(child)
        return child

    def reap(self) -> None:
        """Collect the programs from spawn() that have ended."""
        self._children = [child for child in self._children if child.poll() is None]

    def kill(self) -> None:
        self._init.kill()

    def close(self) -> None:
        self.kill()
        cgroups.thaw()
        # PID 1 cannot finish dying before every other process of its namespace is reaped.
        for child in self._children:
            child.wait()
        self._init.communicate()
