"""libcosched and the hook as installed, and against a peer that misbehaves on cue."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import time

import pytest

from apps import CC, COSCHED, shell
from lab import paths
from unit.peer import ATTACH, DETACH, DETACHED, QUERY, Peer


def make(prefix, *words):
    build = prefix.parent / "build"
    command = ["make", "-s", "-j2", f"builddir={build}", f"prefix={prefix}", "DESTDIR=", *words]
    subprocess.run(command, cwd=paths.CHECKOUT, check=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("library") / "prefix"
    make(prefix, "install-libraries")
    shell(f"{CC} $apps/puppet.c -o puppet {COSCHED}", prefix, prefix)
    return prefix


@pytest.fixture(autouse=True)
def address(tmp_path_factory, monkeypatch):
    address = tmp_path_factory.mktemp("run") / "public.sock"
    monkeypatch.setenv("COSCHED_SOCKET", str(address))
    return address


@pytest.fixture
def peer(address):
    peer = Peer(address)
    yield peer
    peer.close()


@pytest.fixture
def puppet(prefix):
    def run(words, *at_pauses):
        actions, lines = iter(at_pauses), []
        pipe = subprocess.PIPE
        command = [prefix / "puppet", *words.split()]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as child:
            for line in child.stdout:
                if line == "paused\n":
                    next(actions)()
                    print(file=child.stdin, flush=True)
                else:
                    lines.append(line.strip())
            assert (child.stderr.read(), child.wait()) == ("", 0)
        return lines

    return run


def io_auto(prefix):
    return f"COSCHED_IO=auto LD_PRELOAD={prefix}/lib/libcosched-pmix-before-libasan.so.1"


def python(prefix, code):
    folder = shell("pkg-config --variable=pythondir cosched", prefix, prefix).strip()
    command = [sys.executable, "-c", f"import cosched\n{code}"]
    env = {**os.environ, "PYTHONPATH": folder}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True)


def test_without_a_daemon_calls_succeed_and_do_nothing(puppet):
    state, window = puppet("attach detach state attach window")
    assert state == "outside"
    assert window.endswith(" 0 0")


def test_only_the_outermost_calls_are_sent_and_on_one_connection(puppet, peer):
    assert puppet("detach detach attach attach attach detach") == []
    assert peer.requests == [QUERY, DETACH, ATTACH, DETACH]
    assert peer.connections == 1


def test_a_detached_start_counts_as_one_detach(puppet, peer):
    peer.state = DETACHED
    assert puppet("detach attach state attach state") == ["detached", "attached"]


def test_a_child_keeps_the_count_and_connects_for_itself(puppet, peer):
    lines = puppet("detach detach fork attach state attach state end")
    assert lines == ["detached", "attached"]
    assert peer.connections == 2


def test_threads_never_attach_one_another(puppet, peer):
    assert puppet("race state") == ["attached"]
    changes = [request for request in peer.requests if request != QUERY]
    assert changes == [DETACH, ATTACH] * (len(changes) // 2)


@pytest.mark.parametrize("words", ["detach state", "fork detach state check-reused end"])
def test_a_reused_descriptor_is_left_alone(puppet, peer, words):
    state, *ends = puppet(f"state reuse {words} check-reused")[1:]
    assert state == "detached"
    assert set(ends) == {"untouched"}


def test_the_connection_never_takes_a_standard_stream(puppet, peer):
    assert puppet("close-input state check-input") == ["attached", "closed"]


def test_a_daemon_that_is_not_yet_sure_is_asked_again(puppet, peer):
    peer.unsure_replies = 5
    assert puppet("detach state") == ["detached"]


@pytest.mark.parametrize("listens", [False, True])
def test_a_dead_socket_costs_one_wait_and_no_failure(puppet, address, listens):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as dead:
        dead.bind(str(address))
        if listens:
            dead.listen()
        start = time.monotonic()
        assert puppet("detach attach " * 15 + "state") == ["outside"]
        assert time.monotonic() - start < 10


def test_a_call_that_times_out_counts_and_is_made_good(puppet, peer):
    def toggle():
        peer.mute = not peer.mute

    lines = puppet("state pause detach pause detach attach state attach state", toggle, toggle)
    assert lines == ["attached", "ETIMEDOUT", "detached", "attached"]


def test_another_version_is_named(puppet, peer):
    peer.version_skew = 1
    assert puppet("detach") == ["EPROTONOSUPPORT"]


def test_python_reports_state_and_window_and_attaches_after_an_exception(prefix, peer):
    code = """
try:
    with cosched.detached():
        print(cosched.state().name, *cosched.next_window())
        raise KeyError
except KeyError:
    print(cosched.state().name)
"""
    assert python(prefix, code).stdout.split() == ["DETACHED", "900", "1000", "ATTACHED"]


def test_python_runs_the_block_despite_a_failure(prefix, peer):
    peer.version_skew = 1
    code = """
with cosched.detached():
    try:
        cosched.state()
    except OSError:
        print("ran")
"""
    done = python(prefix, code)
    assert done.stdout == "ran\n"
    assert "<string>:3: RuntimeWarning: cosched: cannot reach coschedd" in done.stderr


def test_python_has_no_window_outside_a_step(prefix):
    assert python(prefix, "print(cosched.next_window())").stdout == "None\n"


def test_the_library_exports_versioned_symbols_of_its_own_only(prefix):
    listing = shell("nm -D --defined-only lib/libcosched.so.1 | grep -v ' A '", prefix, prefix)
    public = ["attach", "detach", "next_window", "state"]
    assert {line.split()[-1] for line in listing.splitlines()} == {
        *(f"cosched_{name}@@COSCHED_1" for name in public),
        "cosched_progress@@COSCHED_1.1",
        "cosched_count_collective@@COSCHED_PRIVATE",
        "cosched_count_step@@COSCHED_PRIVATE",
        "cosched_set_io_phase@@COSCHED_PRIVATE",
    }


def test_the_libraries_need_nothing_but_libc(prefix):
    listing = shell("objdump -p lib/libcosched*.so.1 | grep NEEDED", prefix, prefix)
    needed = {line.split()[-1].split(".")[0] for line in listing.splitlines()}
    glibc = {"libc", "libdl", "libpthread"}
    assert {name for name in needed - glibc if not name.startswith("ld")} == {"libcosched"}


@pytest.mark.parametrize("compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++98"])
def test_the_header_suits_old_and_strict_compilers(prefix, tmp_path, compiler):
    (tmp_path / "main").write_text("#include <cosched.h>\nint main() { return cosched_detach(); }")
    shell(f"{compiler} -pedantic -Werror main {COSCHED} && ./a.out", prefix, tmp_path)


def test_the_build_does_without_pmix_and_fortran(tmp_path):
    make(tmp_path / "prefix", "with_pmix=no", "with_fortran=no", "install-libraries")
    names = shell("strings prefix/lib/libcosched-pmix.so", tmp_path, tmp_path).split()
    assert "PMPI_File_write" in names
    assert "PMIx_Initialized" not in names
    assert sorted(os.listdir(tmp_path / "prefix/include")) == ["cosched.f90", "cosched.h"]


@pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="needs MPICH")
def test_every_blocking_transfer_of_mpi_4_is_wrapped(prefix, tmp_path, peer):
    header = shell("echo '#include <mpi.h>' | mpicc.mpich -E -", prefix, prefix)
    names = set(re.findall(r"\b(P?MPI_File_(?:read|write)\w*)\(", header))
    assert len(names) > 50
    source = (f"int {name}(void) {{ return cosched_state(); }}\n" for name in names)
    (tmp_path / "mpi.c").write_text("#include <cosched.h>\n" + "".join(source))
    shell(f"{CC} -shared -fPIC mpi.c -o mpi.so {COSCHED}", prefix, tmp_path)
    (tmp_path / "calls.py").write_text(f"""
import ctypes
mpi = ctypes.CDLL("./mpi.so")
attached = mpi.cosched_state()
for name in {names}:
    if mpi[name]() == attached:
        print(name)
    while mpi.cosched_state() != attached:
        pass
""")
    assert shell(f"{io_auto(prefix)} {sys.executable} calls.py", prefix, tmp_path) == ""


def test_events_act_without_a_pmix_server(prefix, tmp_path, peer):
    pmix = "$(pkg-config --cflags --libs pmix)"
    shell(f"{CC} $apps/phases.c -o phases {pmix}", prefix, tmp_path)
    preload = f"LD_PRELOAD={prefix}/lib/libcosched-pmix.so.1"
    shell(f"TMPDIR={tmp_path} {preload} ./phases io io other compute", prefix, tmp_path)
    assert peer.requests == [QUERY, DETACH, ATTACH]


def test_lingering_never_ends_during_a_call(prefix, tmp_path, peer):
    source = f"{CC} $apps/linger_race.c"
    shell(f"{source} -DLIBRARY -shared -fPIC -o mpi.so {COSCHED}", prefix, tmp_path)
    shell(f"{source} ./mpi.so {COSCHED}", prefix, tmp_path)
    assert shell(f"{io_auto(prefix)} ./a.out", prefix, tmp_path) == ""
    assert 1 < peer.requests.count(DETACH) < 300
