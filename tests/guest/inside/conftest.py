"""These tests change the clock and the services of the machine that they run on."""

import ctypes
import struct
from pathlib import Path

import pytest

from guest.inside import node as own_node
from lab import Lab


@pytest.fixture(scope="session", autouse=True)
def only_in_a_guest():
    if "cosched.guest" not in Path("/proc/cmdline").read_text().split():
        pytest.skip("runs only in a guest, by make test-guests")


@pytest.fixture(scope="session", autouse=True)
def counters_for_good(only_in_a_guest):
    """A record's counters make the kernel patch itself, just as the tracepoints in ../enter do."""
    perf_event_open, software, switches, migrations, close_on_exec = 298, 1, 3, 4, 8
    for counter in (switches, migrations):
        wanted = struct.pack("IIQ48x", software, 64, counter)
        assert ctypes.CDLL(None).syscall(perf_event_open, wanted, 0, -1, -1, close_on_exec) >= 0


@pytest.fixture(scope="session")
def shared_lab():
    # When the clock steps forward, slurmctld would take the nodes for silent and end their jobs.
    with Lab(slurm_conf={"SlurmdTimeout": "0"}) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    print(shared_lab.syslog("n1"))
    shared_lab.reset()


@pytest.fixture(scope="session")
def shared_node():
    own_node.set_up()


@pytest.fixture(scope="session")
def bare_system():
    """Slurm without cosched, a writable /usr, and the debs in /tmp."""
    assert not Path("/etc/cosched.conf").exists()
    own_node.run("mkdir -p /run/usr/upper /run/usr/work; cp -r /srv/debs/* /tmp")
    layers = "lowerdir=/usr,upperdir=/run/usr/upper,workdir=/run/usr/work"
    own_node.run(f"mount -t overlay -o {layers} usr /usr")
    own_node.start_slurm()


@pytest.fixture
def node(shared_node):
    yield
    own_node.end_jobs()
