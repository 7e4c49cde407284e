"""clocksync against real ptp4l and chronyd, on two hosts made of namespaces.

Both hosts have this machine's clock, so the true offset is whatever a test has put in.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from lab.lock import machine_lock

PROBE = str(Path(os.environ.get("COSCHED_BUILD", "build"), "tests/unit/clock_probe").resolve())
PROGRAMS = ("ptp4l", "chronyd", "chronyc", "ip", "setpriv")
UNBOUNDED = 2**63 - 1
US, MS = 10**3, 10**6

pytestmark = [
    pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root"),
    pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason=f"needs all of {PROGRAMS}"),
]


class Reading(NamedTuple):
    monotonic: int
    offset: int
    error: int
    settling: int
    source: str
    why: str
    reference: str
    trouble: str


class Watch:
    """The readings of one clock_probe, five a second."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.seen: list[Reading] = []

    def next(self) -> Reading:
        fields = self.process.stdout.readline().rstrip("\n").split("\t")
        self.seen.append(Reading(*map(int, fields[:4]), *fields[4:]))
        return self.seen[-1]

    def until(self, wanted: Callable[[Reading], bool]) -> Reading:
        """The first such reading from now on."""
        start = time.monotonic_ns()
        while (reading := self.next()).monotonic < start or not wanted(reading):
            assert reading.monotonic < start + 15_000 * MS, f"gave up at {reading}"
        return reading

    def synchronized(self) -> Reading:
        return self.until(lambda reading: reading.error < MS and not reading.trouble)

    def troubled(self, words: str) -> Reading:
        return self.until(lambda reading: words in reading.trouble)

    def was_never_bounded(self) -> bool:
        return all(reading.error == UNBOUNDED for reading in self.seen)


class Host:
    """A network namespace with its own /run. Nothing on it can set the clock, or lives long."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        script = "mount -t tmpfs -o mode=755 none /run && ip link set lo up && echo up && exec cat"
        holder = self._spawn("unshare", "--net", "--mount", "sh", "-c", script)
        assert holder.stdout.readline() == "up\n"
        self.pid = str(holder.pid)
        self.enter = ("nsenter", "--target", self.pid, "--net", "--mount")
        self.enter += ("setpriv", "--bounding-set=-sys_time", "timeout", "60")

    def _spawn(self, *command: str) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        return process

    def start(self, *command: str) -> subprocess.Popen[str]:
        return self._spawn(*self.enter, *command)

    def run(self, command: str) -> str:
        return subprocess.check_output([*self.enter, *command.split()], text=True)

    def watch(self, *settings: str) -> Watch:
        return Watch(self.start(PROBE, "watch", *settings))

    def own_ptp4l(self, *settings: str) -> Watch:
        settings += ("ptp_interface=eth0", "run_dir=/run")
        self.start(PROBE, "ptp4l", *settings)
        return self.watch(*settings)

    def site_ptp4l(self, *options: str) -> subprocess.Popen[str]:
        quick = ("--logSyncInterval=-3", "--logAnnounceInterval=-2", "--logMinDelayReqInterval=-3")
        quick += ("--logMinPdelayReqInterval=-3", "--tx_timestamp_timeout=100")
        return self.start("ptp4l", "-Sq", "-i", "eth0", "--free_running=1", *quick, *options)

    def chronyd(self, *directives: str, name: str = "chronyd") -> subprocess.Popen[str]:
        files = (f"bindcmdaddress /run/chrony/{name}.sock", f"pidfile /run/chrony/{name}.pid")
        return self.start("chronyd", "-x", "-d", "-u", "root", "cmdport 0", *files, *directives)


@pytest.fixture(scope="module")
def lock() -> Iterator[None]:
    with machine_lock():
        yield


@pytest.fixture
def hosts(lock: None) -> Iterator[tuple[Host, Host]]:
    with ExitStack() as stack:
        head, node = Host(stack), Host(stack)
        head.run(f"ip link add eth0 type veth peer name eth0 netns {node.pid}")
        for number, host in enumerate((head, node), 1):
            host.run(f"ip address add 192.0.2.{number}/24 dev eth0")
            host.run("ip link set eth0 up")
        yield head, node


def stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    process.wait()


def test_own_master_and_own_client_agree(hosts):
    head, node = hosts
    master, client = head.own_ptp4l("ptp_master=1"), node.own_ptp4l()

    followed, served = client.synchronized(), master.synchronized()

    assert served.offset == 0
    assert abs(followed.offset) < 100 * US
    assert followed.reference == served.reference != ""
    assert (followed.source, followed.why) == ("ptp", "a Ptp key is set")
    assert all(reading.settling for reading in client.seen if reading.error == UNBOUNDED)


@pytest.mark.parametrize(("asymmetry", "mechanism"), [(300 * MS, "-E"), (-300 * MS, "-P")])
def test_offset_has_the_size_and_sign_that_ptp4l_reports(hosts, asymmetry, mechanism):
    head, node = hosts
    head.site_ptp4l(mechanism)
    node.site_ptp4l(mechanism, "-s", f"--delayAsymmetry={asymmetry}")

    reading = node.watch("source=ptp").synchronized()

    assert reading.offset == pytest.approx(-asymmetry, abs=100 * US)


def test_a_node_behind_its_master_has_a_negative_offset(hosts):
    head, node = hosts
    head.site_ptp4l(f"--egressLatency={300 * MS}", f"--ingressLatency={-300 * MS}")

    assert node.own_ptp4l().synchronized().offset == pytest.approx(-300 * MS, abs=100 * US)


def test_a_master_that_has_gone_gives_holdover_and_no_more(hosts):
    head, node = hosts
    master = head.site_ptp4l()
    node.site_ptp4l("-s", "--announceReceiptTimeout=255")  # keeps the last offset on show
    warm = node.watch("source=ptp")
    warm.synchronized()

    stop(master)
    cold = node.watch("source=ptp")
    cold.troubled("fallen silent")
    before, after = warm.troubled("fallen silent"), warm.next()

    assert cold.was_never_bounded()
    assert after.error - before.error >= 15e-6 * (after.monotonic - before.monotonic) - 1
    head.site_ptp4l()
    warm.synchronized()


def test_wrong_domain(hosts):
    head, node = hosts
    head.site_ptp4l("--domainNumber=5")
    asks_wrongly = head.watch("source=ptp")
    asks_rightly = head.watch("ptp_domain=5", "ptp_master=1")
    listens_wrongly = node.own_ptp4l()

    asks_rightly.synchronized()
    time.sleep(1.5)  # in the right domain the node would have a master by now

    assert "PtpDomain" in asks_wrongly.troubled("does not answer").trouble
    assert "PtpDomain" in listens_wrongly.troubled("hears no master").trouble
    assert asks_wrongly.was_never_bounded()
    assert listens_wrongly.was_never_bounded()


def test_a_node_that_elected_itself(hosts):
    _, node = hosts
    node.site_ptp4l()
    watch = node.watch("source=ptp")

    assert not watch.troubled("elected itself").settling
    assert watch.was_never_bounded()


FOLLOW_HEAD = "server 192.0.2.1 minpoll -3 maxpoll -3"


def test_chrony_server_far_from_utc(hosts):
    head, node = hosts
    head.chronyd("local stratum 1", "allow", "port 1123", name="utc")
    head.chronyd(
        "server 127.0.0.1 port 1123 minpoll -2 maxpoll -2 offset 0.02",
        "maxclockerror 50000",  # makes it advertise milliseconds of root dispersion
        "allow",
    )
    node.chronyd(FOLLOW_HEAD, "port 0")

    watch = node.watch("source=chrony")

    def root_dispersion_s() -> float:
        return float(node.run("chronyc -c tracking").split(",")[11])

    reading = watch.until(lambda r: r.error < MS and root_dispersion_s() > 0.002)

    assert reading.offset == pytest.approx(-20 * MS, abs=MS)
    assert reading.reference == "192.0.2.1"


def test_chrony_server_with_its_own_clock_that_dies(hosts):
    head, node = hosts
    warm = node.watch()
    assert warm.next().source == "kernel"
    server = head.chronyd("local stratum 8", "allow")
    node.chronyd(FOLLOW_HEAD, "port 0")

    good = warm.until(lambda r: r.source == "chrony" and r.error < MS)
    assert abs(good.offset) <= good.error

    stop(server)
    lost = warm.troubled("chronyc sources")
    cold = node.watch()
    assert not cold.troubled("chronyc sources").settling
    assert cold.was_never_bounded()
    assert lost.error < warm.until(lambda r: r.monotonic > lost.monotonic + 1500 * MS).error


def test_chrony_on_its_own_clock_alone(hosts):
    _, node = hosts
    node.chronyd("local stratum 8", "port 0")
    watch = node.watch("source=chrony")

    assert not watch.troubled("own clock").settling
    assert watch.was_never_bounded()


def test_chronyd_restarts_with_a_new_folder(hosts):
    head, node = hosts
    head.chronyd("local stratum 8", "allow")
    client = node.chronyd(FOLLOW_HEAD, "port 0")
    watch = node.watch("source=chrony")
    watch.synchronized()

    stop(client)
    node.run("rm -r /run/chrony")
    watch.troubled("cannot reach chronyd")
    node.chronyd(FOLLOW_HEAD, "port 0")

    watch.synchronized()
