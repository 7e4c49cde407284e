"""A node in bad shape: the job runs, the cause is named, and the next step works."""

import os
import signal
import socket
import struct
import threading
from contextlib import ExitStack, contextmanager, suppress

import pytest

from jobs import (
    ON_N1,
    QUICK,
    as_root,
    assert_next_step_works,
    finish,
    named,
    notices,
    spans,
    status,
    wait_flipping,
    wait_for,
)
from lab import wait_until

STEP = f"{ON_N1} --oversubscribe --cosched=quick"


@pytest.fixture(autouse=True)
def quick(lab):
    lab.policy(QUICK)
    lab.plugstack("required")


def refusal(lab):
    job = lab.run(f"{STEP} sh -c 'chrt -p $$'", check=True)
    assert "SCHED_OTHER\n" in job.stdout
    (line,) = job.stderr.splitlines()
    return line


@contextmanager
def serving(path, kind, answer):
    """A stand-in for a faulty service. ANSWER gets each request, and returns a reply or None."""

    def serve():
        with ExitStack() as waiting, suppress(OSError):
            while True:
                client = waiting.enter_context(listener.accept()[0])
                if (reply := answer(client.recv(65536))) is not None:
                    with client, suppress(BrokenPipeError):
                        if reply:
                            client.send(reply)

    path.parent.mkdir(mode=0o755, exist_ok=True)
    with socket.socket(socket.AF_UNIX, kind) as listener:
        listener.bind(str(path))
        listener.listen()
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


@pytest.mark.parametrize(
    ("options", "cause"), [("size=4k", "No space left on device"), ("ro", "Read-only file system")]
)
def test_run_is_full_or_read_only(lab, options, cause):
    as_root(lab, f"mkdir /run/cosched; mount -t tmpfs -o mode=755,{options} none /run/cosched")
    try:
        line = refusal(lab)
    finally:
        as_root(lab, "umount --lazy /run/cosched")

    assert line.startswith("cosched: n1: ")
    assert "/run/cosched/" in line
    assert cause in line
    assert_next_step_works(lab)


@pytest.mark.parametrize("size", ["0", "100", "$(stat -c %s saved)"])
@pytest.mark.smoke
def test_a_stale_socket_lock_and_journal(lab, size):
    lab.run(f"{STEP} true", check=True)
    as_root(lab, "cp -a /run/cosched stale; cp /run/cosched/journal saved")
    as_root(lab, f"kill {status(lab)['daemon']['pid']}")
    wait_until(lambda: not named(lab, "coschedd"), "the daemon to exit")
    as_root(lab, f"head -c {size} /dev/urandom >stale/journal; cp -a stale/* /run/cosched")

    assert_next_step_works(lab)

    assert "journal is damaged" in lab.syslog("n1")


def test_no_free_descriptors(lab):
    first = lab.start(f"{STEP} sleep 60")
    task = wait_for(lab, "sleep")
    daemon = wait_for(lab, "coschedd")
    used = {int(name) for name in os.listdir(f"/proc/{daemon.pid}/fd")}
    limit = f"prlimit --pid {daemon.node_pid} --nofile="

    as_root(lab, f"{limit}{min(set(range(100)) - used)}:")
    line = refusal(lab)
    as_root(lab, f"{limit}1024:")

    assert line.startswith("cosched: n1: coschedd has no ")
    assert "descriptors" in line
    wait_flipping(task)
    assert_next_step_works(lab)
    assert all("descriptor" in line for line in finish(lab, first))


def test_a_name_service_that_hangs(lab):
    lab.policy(QUICK + "ClassName=asks Period=200ms Duty=70 AllowGroups=tardy,tardy Window=fixed\n")
    hangs = lambda request: None if b"tardy" in request else b""  # noqa: E731

    with serving(lab.path("n1", "/run/nscd/socket"), socket.SOCK_STREAM, hangs):
        asking = lab.start(f"{ON_N1} --oversubscribe --cosched=asks true")
        wait_for(lab, "cosched-admit")
        other = lab.run(f"{STEP},strict witness doze 0.7", check=True)
        assert asking.poll() is None
        (line,) = notices(asking.communicate(timeout=30)[1])

    assert spans(other.stdout)["n1"]
    assert "the name service, asked about AllowUsers and AllowGroups, did not answer" in line
    assert asking.returncode == 0


def test_syslog_is_blocked(lab):
    log = lab.path("n1", "/dev/log")
    real = log.rename(log.with_name("log.real"))
    with ExitStack() as stack:
        stack.callback(real.rename, log)
        deaf, filler = (
            stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)) for _ in "ab"
        )
        deaf.bind(str(log))
        with suppress(BlockingIOError):
            while True:
                filler.sendto(b".", socket.MSG_DONTWAIT, str(log))

        assert_next_step_works(lab)

    assert_next_step_works(lab)
    assert "earlier lines were lost, as syslog did not take them" in lab.syslog("n1")


def test_twenty_steps_at_once_on_a_cold_node(lab):
    jobs = [lab.start(f"{STEP},strict sleep 60") for _ in range(20)]

    wait_until(lambda: len(named(lab, "sleep")) == 20, "all tasks", timeout=60)

    assert len(status(lab)["steps"]) == 20
    assert lab.syslog("n1").count("started") == 1
    told = [line for job in jobs for line in finish(lab, job)]
    assert [line for line in told if "another job wants CPU" not in line] == []  # they share one


def test_a_step_that_starts_just_as_the_daemon_exits(lab):
    lab.run(f"{STEP} true", check=True)
    daemon, control = wait_for(lab, "coschedd"), lab.path("n1", "/run/cosched/control.sock")
    control.unlink()

    def exits_instead(_request):
        with suppress(ProcessLookupError):
            os.kill(daemon.pid, signal.SIGTERM)
        return b""

    with serving(control, socket.SOCK_SEQPACKET, exits_instead):
        assert_next_step_works(lab)

    assert lab.syslog("n1").count("started") == 2


def test_a_daemon_of_another_version(lab):
    def other_version(request):
        magic, version, _ = struct.unpack_from("IHH", request)
        return struct.pack("IHH", magic, version + 1, 0)

    with serving(lab.path("n1", "/run/cosched/control.sock"), socket.SOCK_SEQPACKET, other_version):
        assert "the running coschedd is of another version than the plugin" in refusal(lab)
    assert_next_step_works(lab)


def test_a_message_of_a_later_version(lab):
    assert_next_step_works(lab)

    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as plugin:
        plugin.connect(str(lab.path("n1", "/run/cosched/control.sock")))
        plugin.send(b"csch" + struct.pack("HH", 99, 999) + bytes(20000))
        refusal = plugin.recv(1000)
    assert refusal.startswith(b"csch" + struct.pack("HH", 1, 3))
    assert b"install both from one release" in refusal
    assert_next_step_works(lab)
