"""Real interpreters' collectors, against a peer that plays the daemon.

$COSCHED_PYTHONS names the interpreters, as `make test-pythons` does.
"""

import json
import os
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from lab import paths

pytestmark = pytest.mark.skipif(
    "sanitized" in paths.BUILDDIR, reason="a sanitizer's runtime hides what memory is in use"
)

PYTHONS = os.environ.get("COSCHED_PYTHONS", sys.executable).split()
PERIOD, OPENING = 0.25, 0.2
HELD_BACK = 1000000007
COLLECTED = struct.Struct("IHH7q")  # from cosched/wire/messages.h
KIND = """
import gc, sys
gc.set_threshold(1, 1, 1)
print("free-threaded" if "t" in sys.abiflags else "" if gc.get_threshold()[2] else "incremental")
"""


class Daemon:
    def __init__(self, path):
        self.has_clock, self.period = True, PERIOD
        self.aligned = self.forced = self.processes = 0
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(path))
        self.listener.listen()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with suppress(OSError):
            while True:
                with self.listener.accept()[0] as client:
                    magic, version, _, *news = COLLECTED.unpack(client.recv(COLLECTED.size))
                    self.processes += news[0]
                    self.aligned += news[1]
                    self.forced += news[2]
                    times = (
                        int(1e9 * t * self.has_clock) for t in (OPENING, OPENING + self.period)
                    )
                    client.send(struct.pack("IHHqqii", magic, version, 10, *times, 1, 0))


@pytest.fixture
def daemon(tmp_path_factory, monkeypatch):
    address = tmp_path_factory.mktemp("run") / "public.sock"
    monkeypatch.setenv("COSCHED_SOCKET", str(address))
    daemon = Daemon(address)
    yield daemon
    daemon.listener.shutdown(socket.SHUT_RDWR)
    daemon.listener.close()


def kind_of(python):
    return subprocess.check_output([python, "-c", KIND], text=True).strip()


class Python:
    def __init__(self, program, site):
        self.program, self.site = program, site

    def start(self, code, aligned=True, path=()):
        folders = [*[self.site] * aligned, *path, paths.CHECKOUT / "tests/apps"]
        env = {**os.environ, "PYTHONPATH": ":".join(map(str, folders))}
        command = [self.program, "-B", "-Werror", "-c", f"from garbage import *\n{code}"]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=env, stdout=pipe, stderr=pipe, text=True)

    def __call__(self, code, **options):
        with self.start(code, **options) as process:
            try:
                output, errors = process.communicate(timeout=60)
            finally:
                process.kill()
        assert (errors, process.returncode) == ("", 0)
        return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(scope="module")
def site(installation):
    return installation.program.parent.parent / "lib/cosched/site"


@pytest.fixture(params=[python for python in PYTHONS if not kind_of(python)])
def python(request, site, daemon):
    return Python(request.param, site)


def periods(facts):
    """Of the collections that began in the first half of a period after its window had opened."""
    places = (divmod(start - OPENING, PERIOD) for start, _ in facts["fulls"])
    return [int(number) for number, offset in places if offset < PERIOD / 2]


def test_ranks_with_different_needs_collect_as_windows_open_and_together(python, daemon):
    # The slow one may take 16 periods to reach its place on the grid, and as many again to meet its
    # limit on memory, where it collects alone. Only then has it found its interval, of 8.
    code = "heap = build(400_000); run(14, {} * ALLOWED); tell()"
    ranks = [python.start(code.format(rate)) for rate in (2, 1)]
    fast, slow = (json.loads(rank.communicate(timeout=60)[0]) for rank in ranks)

    assert len(periods(fast)) > len(periods(slow)) >= 2
    assert len(periods(fast)) >= 0.7 * len(fast["fulls"])
    assert any(n % 2 == 0 for n in periods(slow)[-2:])
    assert set(periods(slow)[1:]) & set(periods(fast))
    assert not fast["finalized_elsewhere"] and not slow["finalized_elsewhere"]
    assert daemon.processes == 2 and daemon.aligned >= len(periods(fast))


def test_garbage_with_large_buffers_is_collected_at_once_and_counted(python, daemon):
    code = "heap = build(400_000); run(1, 2e5, 1 << 19); run(1.5, 1.2e6, 1 << 19); tell()"
    (plain,), (ours,) = python(code, aligned=False), python(code)
    daemon.period, daemon.forced = 5, 0  # too long to wait for
    (hurried,) = python(code)

    assert max(ours["peak"], hurried["peak"]) < 1.3 * plain["peak"]
    assert daemon.forced >= 1


def test_a_rank_that_comes_long_after_the_window_opened_leaves_out_its_turn(python, daemon):
    daemon.period = 1.5
    code = f"""
heap = build(10_000)
while not fulls[1:]:
    time.sleep(({OPENING} + 0.7 - time.time()) % 1.5); run(0.4, 6 * ALLOWED)"""
    python(code)

    assert daemon.forced >= 1 and daemon.aligned == 0


@pytest.mark.parametrize(
    ("choice", "thresholds", "collects"),
    [
        ("gc.disable()", None, False),
        ("gc.freeze()", [10, 10], True),
        ("gc.set_threshold(900, 9, 8)", [9, 8], True),
        ("gc.set_threshold(900)", [10, 10], True),
        ("gc.callbacks[:] = [note]", [10, 10], True),
    ],
)
def test_a_program_keeps_its_own_choice(python, daemon, choice, thresholds, collects):
    code = f"""
ballast = b"x" * (200 << 20)  # so that memory lets a collection become overdue
heap = build(100_000)
while gc.get_threshold()[2] != {HELD_BACK} or gc.get_count()[2] < 12: run(0.01, 2e5)
{choice}; fulls.clear(); run(1.5, 6e5); tell(frozen=gc.get_freeze_count())"""
    (facts,) = python(code)

    assert bool(facts["fulls"]) == collects
    assert thresholds in (None, facts["thresholds"][1:])
    assert (facts["frozen"] > 100_000) == ("freeze" in choice)


def test_without_a_clock_python_collects_as_ever(python, daemon):
    daemon.has_clock = False
    (facts,) = python("heap = build(100_000); run(1, 5e5); tell()")

    assert facts["thresholds"][2] == 10 and facts["fulls"] and not daemon.aligned


def test_growth_that_is_no_garbage_gets_one_collection_at_most(python):
    tuples = "lambda: [(n, n) for n in range(50_000)]"
    (facts,) = python(f"heap = build(400_000); run(2, 0, between={tuples}); tell()")

    assert len(facts["fulls"]) <= 1


def test_a_forked_child_and_its_parent_both_go_on_aligned(python, daemon):
    code = """
import os
heap = build(100_000); run(0.6, 3 * ALLOWED)
child = os.fork(); fulls.clear(); run(4, 3 * ALLOWED); tell()
if child: os.waitpid(child, 0)"""

    assert all(periods(facts) for facts in python(code))
    assert daemon.processes == 2 and daemon.aligned >= 2


def test_a_signal_during_a_collection_still_raises(python):
    code = """
import signal
del Finalized.__del__  # Python itself drops what is raised in this, or in a callback
heap = build(400_000); gc.callbacks.remove(note); run(1, 1e6)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for _ in range(8):
    try:
        signal.setitimer(signal.ITIMER_REAL, (0.2 + 0.01 - time.time()) % 0.25 + 0.001)
        run(2, 1e6)
        sys.exit("the exception was lost")
    except KeyboardInterrupt: pass"""

    assert python(code) == []


def test_the_users_sitecustomize_and_path_stay(python, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.mark = 7")
    code = """
import sitecustomize
tell(mark=sys.mark, file=sitecustomize.__file__, path=sys.path, hooks=len(gc.callbacks))"""
    (ours,), (plain,) = (python(code, aligned=aligned, path=[tmp_path]) for aligned in (1, 0))

    assert (ours["mark"], ours["file"]) == (7, str(tmp_path / "sitecustomize.py"))
    assert ours["path"] == plain["path"] and ours["hooks"] == plain["hooks"] + 1


@pytest.mark.parametrize("program", PYTHONS)
def test_a_collector_that_cannot_be_aligned_is_left_alone_with_one_line(program, site, daemon):
    kind, again = kind_of(program), "subprocess.run([sys.executable, '-c', ''])"
    process = Python(program, site).start(f"import subprocess; {again}; print(len(gc.callbacks))")

    said = f"cosched: this Python's collector is {kind}, so it is left alone\n"
    assert process.communicate() == (("0\n", said) if kind else ("1\n", ""))
