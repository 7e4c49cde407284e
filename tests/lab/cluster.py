"""The Lab class: brings the cluster up, runs commands in it, and takes it down."""

from __future__ import annotations

import itertools
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from lab import accounts, cgroups, install, network, paths, processes, slurm
from lab.errors import LabError, require_success
from lab.host import Host
from lab.lock import machine_lock
from lab.processes import Thread
from lab.requirements import why_unavailable
from lab.waiting import wait_until

CLASS90 = "ClassName=class90 Favored=fifo:10 Unfavored=idle Period=1s Duty=90 Window=fixed\n"
DEFAULT_POLICY = "ClockSource=none\n" + CLASS90
PTP = "ClockSource=ptp\nPtpInterface=eth0\nPtpMaster=head\n"
PTP_POLICY = PTP + CLASS90
# Tests find a fixed window easier to judge. What is measured has the sample's, which is elastic.
SAMPLE_CLASS90 = "ClassName=class90\n"
WATCH = "ClassName=watch Favored=none\n"
SAMPLE_POLICY = "ClockSource=none\n" + SAMPLE_CLASS90

# Lab's arguments for one node of two CPUs, on which Slurm can bind tasks.
BINDING_NODE: dict[str, Any] = {
    "nodes": 1,
    "cpus_per_node": 2,
    "slurm_conf": {"TaskPlugin": "task/affinity"},
}


class Lab:
    """A Slurm cluster of the hosts head and n1 to nN, up for the length of a `with` block.

    By default the checkout is built and installed. Any other PREFIX names an installation that
    exists already, and None gives plain Slurm. SLURM_CONF and CGROUP_CONF add or replace lines of
    those files. ENV goes to every daemon and command, as do the NAME=VALUE words of
    $COSCHED_LAB_ENV.
    """

    def __init__(
        self,
        nodes: int = 2,
        cpus_per_node: int = 1,
        prefix: Path | None = paths.PREFIX,
        plugstack: str = "optional",
        slurm_conf: Mapping[str, str] | None = None,
        cgroup_conf: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if not 1 <= nodes < network.MAX_HOSTS:
            raise LabError(f"a lab has 1 to {network.MAX_HOSTS - 1} nodes, not {nodes}")
        if not 1 <= cpus_per_node <= len(os.sched_getaffinity(0)):
            raise LabError(f"this machine cannot give a node {cpus_per_node} CPUs")
        self.nodes = [f"n{number}" for number in range(1, nodes + 1)]
        self.prefix = prefix or paths.PREFIX
        self.policy_path = paths.POLICY
        self.shared = paths.SHARED
        self._has_cosched = prefix is not None
        self._cpus_per_node = cpus_per_node
        self._plugstack = plugstack
        self._slurm_conf = slurm_conf or {}
        self._cgroup_conf = cgroup_conf or {}
        folders = dict.fromkeys(
            f"{top}/{name}" for top in (self.prefix, paths.PREFIX) for name in ("bin", "sbin")
        )
        self._env = {
            "PATH": ":".join([*folders, paths.SYSTEM_PATH]),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            **slurm.MPI_ENVIRONMENT,
            **dict(pair.split("=", 1) for pair in os.environ.get("COSCHED_LAB_ENV", "").split()),
            **(env or {}),
        }
        self._hosts: dict[str, Host] = {}
        self._daemons: dict[Path, subprocess.Popen[str]] = {}  # by the file of their stderr
        self._remains: set[int] = set()  # the ids of processes that reset() saw exiting
        self._teardown = ExitStack()

    # Commands

    def start(
        self,
        cmd: str,
        host: str = "head",
        user: str = "alice",
        env: Mapping[str, str] | None = None,
    ) -> subprocess.Popen[str]:
        """Start a bash command in a session of its own, with pipes for its three streams."""
        pipe = subprocess.PIPE
        return self._host(host).spawn(
            ["bash", "-c", cmd],
            user,
            {**self._env, **(env or {})},
            self.shared,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )

    def run(
        self,
        cmd: str,
        host: str = "head",
        user: str = "alice",
        timeout: float = 60,
        check: bool = False,
        env: Mapping[str, str] | None = None,
        input: str | None = None,
    ) -> subprocess.CompletedProcess[str]:
        """Run a bash command to its end. Past TIMEOUT, kill it and raise TimeoutExpired."""
        with self.start(cmd, host, user, env) as child:
            try:
                stdout, stderr = child.communicate(input, timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
                raise
        done = subprocess.CompletedProcess(cmd, child.returncode, stdout, stderr)
        if check:
            require_success(done)
        return done

    def sbatch(self, arguments: str, user: str = "alice", timeout: float = 60) -> str:
        """Submit a job and return its output once it has ended; `sbatch --wait` is slow to see."""
        submitted = self.run(f"sbatch --parsable {arguments}", user=user, check=True)
        job = submitted.stdout.strip()
        queue = "squeue --noheader --format=%F"
        wait_until(lambda: job not in self._admin(queue).split(), f"job {job} to end", timeout)
        outputs = [*self.shared.glob(f"slurm-{job}.out"), *self.shared.glob(f"slurm-{job}_*.out")]
        return "".join(output.read_text(errors="replace") for output in sorted(outputs))

    def interact(self, argv: Sequence[str], host: str = "head", user: str = "alice") -> int:
        """Run a program on this process's own streams and terminal, and return its status."""
        env = {**self._env, "TERM": os.environ.get("TERM", "dumb")}
        return self._host(host).spawn(argv, user, env, self.shared, start_new_session=False).wait()

    # cosched's configuration

    def policy(self, text: str) -> None:
        """Replace the policy file, byte for byte and at once."""
        _replace(self.policy_path, text)

    def plugstack(self, mode: str) -> None:
        """Load the plugin as "optional" or "required", from the next step on."""
        if mode not in ("optional", "required"):
            raise LabError(f"a plugin is optional or required, not {mode}")
        line = f"{mode} {self.prefix}/lib/slurm/spank_cosched.so conf={self.policy_path}\n"
        _replace(paths.PLUGSTACK, line if self._has_cosched else "")

    def restart_nodes(self) -> None:
        """Start each slurmd anew."""
        for node in self.nodes:
            stderr = paths.LOG / f"{node}.slurmd.stderr"
            self._daemons[stderr].terminate()
            self._daemons[stderr].wait()
            self._daemons[stderr] = self._spawn_logged(node, ["slurmd", "-D", "-N", node], stderr)
        listening = "ss -Hltn 'sport = 6818'"
        wait_until(lambda: all(self.run(listening, node).stdout for node in self.nodes), "slurmd")

    def start_ptp_master(self, policy: str = PTP_POLICY) -> subprocess.Popen[str]:
        """Set the policy, and run coschedd on the head as the grandmaster until reset()."""
        self.policy(policy)
        argv = ["coschedd", "--foreground", "--conf", str(self.policy_path)]
        master = self._spawn_logged("head", argv, paths.LOG / "head.coschedd")

        def serving() -> bool:
            if master.poll() is not None:
                raise LabError(f"coschedd has ended on head:\n{self.logs()}")
            return any(process.comm == "ptp4l" for process in self.processes("head"))

        wait_until(serving, "coschedd to start ptp4l on head")
        return master

    # Looking in from outside

    def path(self, host: str, inside: str | Path) -> Path:
        """Where this process finds a file of that host."""
        return self._host(host).path(inside)

    def cpus(self, host: str) -> list[int]:
        return self._host(host).cpus

    def processes(self, host: str) -> list[Thread]:
        return self._snapshot(host, all_threads=False)

    def threads(self, host: str) -> list[Thread]:
        return self._snapshot(host, all_threads=True)

    def _snapshot(self, host: str, *, all_threads: bool) -> list[Thread]:
        self._host(host).reap()
        found = processes.snapshot(self._host(host).pid, all_threads=all_threads)
        return [each for each in found if not (each.exiting and each.pid in self._remains)]

    def syslog(self, host: str) -> str:
        """What the host has sent to /dev/log since the last reset()."""
        return self._host(host).syslog.read_text(errors="replace")

    def node_states(self) -> dict[str, str]:
        """Each node's state as sinfo words it: idle, allocated, completing, drained..."""
        lines = self._admin("sinfo --noheader --Node --format='%N %T'").splitlines()
        return dict(line.split() for line in lines)

    def logs(self, lines: int = 100) -> str:
        """The last lines that each daemon and syslog has written since the last reset()."""
        parts = []
        for log in sorted(set(paths.LOG.iterdir()) - set(paths.LOG.glob("*.stderr"))):
            if tail := log.read_text(errors="replace").splitlines()[-lines:]:
                parts += [f"==> {log.name} <==", *tail]
        return "\n".join(parts)

    # Between tests

    def reset(self) -> None:
        """End all jobs and all processes but the lab's own, and restore its files.

        After a LabError the lab is past mending, and should be closed.
        """
        self._check_daemons()
        self._remains = set()
        cgroups.thaw()
        self._end_strays()
        wait_until(self._settle, "Slurm to end every job and free every node", timeout=20)
        self._end_strays()  # a step that was still launching may have started a daemon
        # The kernel takes 0.4 s to close an exiting daemon's tracepoints. No test need wait for it.
        self._remains = {p.pid for host in self._hosts for p in self.processes(host) if p.exiting}
        for host in self._hosts.values():
            shutil.rmtree(host.path("/run/cosched"), ignore_errors=True)
        for log in paths.LOG.iterdir():
            os.truncate(log, 0)
        self._restore_files()

    def _strays(self) -> list[Thread]:
        """Every process that a fresh lab would not have, and that is not exiting."""
        own = {daemon.pid for daemon in self._daemons.values()}
        return [
            process
            for host in self._hosts
            for process in self.processes(host)
            if process.node_pid != 1 and process.pid not in own and process.comm != "slurmscriptd"
            if not process.exiting
        ]

    def _end_strays(self) -> None:
        def signal_all(*signals: signal.Signals) -> bool:
            strays = self._strays()
            _send(signal.SIGCONT, strays)
            # slurmstepd is spared, so that it reports the end of its step.
            strays = [stray for stray in strays if stray.comm != "slurmstepd"]
            for number in signals:
                _send(number, strays)
            return not strays

        if signal_all(signal.SIGTERM):
            return
        try:
            wait_until(signal_all, "processes to obey SIGTERM", timeout=0.5)
        except LabError:
            wait_until(lambda: signal_all(signal.SIGKILL), "killed processes to end")

    def _settle(self) -> bool:
        """Push Slurm towards having no job and only idle nodes, and tell whether it is there."""
        if jobs := self._admin("squeue --noheader --format=%F").split():
            self.run(f"scancel {' '.join(set(jobs))}", user="root")
            return False
        busy = {node: state for node, state in self.node_states().items() if state != "idle"}
        for node, state in busy.items():
            if state.startswith(("drain", "down")):
                self.run(f"scontrol update NodeName={node} State=RESUME", user="root")
        return not busy and not any(stray.comm == "slurmstepd" for stray in self._strays())

    def _restore_files(self) -> None:
        for folder, mode in ((self.shared, 0o777), (self.policy_path.parent, 0o755)):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            folder.chmod(mode)
        self.policy(DEFAULT_POLICY)
        self.plugstack(self._plugstack)

    # Up and down

    def __enter__(self) -> Lab:
        if reason := why_unavailable():
            raise LabError(reason)
        try:
            self._teardown.enter_context(machine_lock())
            _sweep()
            self._teardown.callback(_sweep)
            self._write_files()
            cgroups.create()
            self._start_hosts()
            self._start_daemons()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for host in self._hosts.values():
            host.kill()  # all at once: the kernel takes its time over each namespace
        self._hosts = {}
        self._daemons = {}
        self._teardown.close()

    def _write_files(self) -> None:
        umask = os.umask(0o022)
        try:
            for folder in (paths.ETC, paths.LOG, paths.SPOOL, paths.PREFIX / "bin"):
                folder.mkdir(parents=True)
            for node in self.nodes:
                (paths.SPOOL / node).mkdir()
            if self._has_cosched and self.prefix == paths.PREFIX:
                install.install_cosched()
            install.install_tools()
            accounts.create()
            network.write_hosts_file(["head", *self.nodes])
            slurm.configure(
                len(self.nodes), self._cpus_per_node, self._slurm_conf, self._cgroup_conf
            )
            paths.MUNGE_KEY.touch(0o600)
            paths.MUNGE_KEY.write_bytes(os.urandom(128))
            self._restore_files()
        finally:
            os.umask(umask)

    def _start_hosts(self) -> None:
        cpus = _share_cpus(len(self.nodes), self._cpus_per_node)
        for index, name in enumerate(["head", *self.nodes]):
            self._hosts[name] = Host(name, network.address(index), cpus[index])
            self._teardown.callback(self._hosts[name].close)
        for host in self._hosts.values():
            host.wait_ready()
        network.connect(self._hosts["head"], list(self._hosts.values()))
        if self.run(f"test -x {self.prefix}").returncode != 0:
            raise LabError(f"users must be able to read {self.prefix}, and /tmp is private here")

    def _start_daemons(self) -> None:
        def start(host: str, *argv: str) -> None:
            stderr = paths.LOG / f"{host}.{argv[0]}.stderr"
            self._daemons[stderr] = self._spawn_logged(host, argv, stderr)

        def wait_for(condition: Callable[[], bool], what: str) -> None:
            def alive_and_ready() -> bool:
                self._check_daemons()
                return condition()

            try:
                wait_until(alive_and_ready, what, timeout=60)
            except LabError as error:
                raise LabError(f"{error}\n{self.logs()}") from None

        for host in self._hosts:
            self.path(host, "/run/munge").mkdir()
            self.path(host, "/run/munge").chmod(0o755)
            key, seed = f"--key-file={paths.MUNGE_KEY}", "--seed-file=/run/munge/seed"
            start(host, "munged", "--foreground", key, seed)
        pid_files = [self.path(host, "/run/munge/munged.pid") for host in self._hosts]
        wait_for(lambda: all(file.exists() for file in pid_files), "munged")

        start("head", "slurmctld", "-D", "-c")
        # A client that finds the port closed sleeps for a second before it tries again.
        wait_for(lambda: bool(self._admin("ss -Hltn 'sport = 6817'")), "slurmctld")
        for node in self.nodes:
            start(node, "slurmd", "-D", "-N", node)
        wait_for(lambda: set(self.node_states().values()) == {"idle"}, "every slurmd to register")

    def _spawn_logged(self, host: str, argv: Sequence[str], path: Path) -> subprocess.Popen[str]:
        with open(path, "a") as log:
            return self._host(host).spawn(
                argv, "root", self._env, Path("/"), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _check_daemons(self) -> None:
        for stderr, daemon in self._daemons.items():
            if daemon.poll() is not None:
                last_words = stderr.read_text(errors="replace")[-2000:]
                raise LabError(f"{stderr.stem} has ended, status {daemon.returncode}\n{last_words}")

    def _admin(self, cmd: str) -> str:
        return self.run(cmd, user="root", check=True).stdout

    def _host(self, name: str) -> Host:
        if name not in self._hosts:
            raise LabError(f"no host {name} is up")
        return self._hosts[name]


def _share_cpus(nodes: int, cpus_per_node: int) -> list[list[int]]:
    """The CPUs of the head and of each node. They overlap only if the machine has too few."""
    available = sorted(os.sched_getaffinity(0))
    dealer = itertools.cycle(available)
    hands = [sorted(itertools.islice(dealer, cpus_per_node)) for _ in range(nodes)]
    return [available[nodes * cpus_per_node :] or available, *hands]


def _send(number: signal.Signals, targets: Iterable[Thread]) -> None:
    for target in targets:
        with suppress(ProcessLookupError):
            os.kill(target.pid, number)


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_bytes(text.encode())
    draft.chmod(0o644)
    draft.replace(path)


def _sweep() -> None:
    """Remove what outlives a lab's processes."""
    cgroups.sweep()
    with suppress(FileNotFoundError):
        shutil.rmtree(paths.ROOT)
