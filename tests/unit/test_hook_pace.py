"""How the hook divides a rank's time, and what it tells the daemon and the profile of that."""

import os
import select
import shutil
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from analysis import engine, profile_file
from analysis.profile import _merge
from apps import CC, shell
from lab import paths
from unit.peer import HEADER, Peer

pytestmark = pytest.mark.skipif(
    "sanitized" in paths.BUILDDIR, reason="the hook would come before the sanitizer's runtime"
)

PACE, EFFORT, PROGRESS = (struct.Struct(f"8x{form}") for form in ("4q24f", "4q", "4q"))
ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_io": "^ompio",  # the other one calls MPI's collectives by their public names
    "UCX_TLS": "self",
}


class Pace(NamedTuple):
    rank: int
    elapsed_us: int
    computed_us: int
    waits: int
    grains: dict  # the count and the microseconds, by bin

    @classmethod
    def read(cls, packet):
        assert HEADER.unpack_from(packet)[1:] == (3, 24)
        rank, elapsed_ns, computed_ns, waits, *floats = PACE.unpack(packet)
        pairs = enumerate(zip(floats[::2], floats[1::2]))
        grains = {bin: (count, round(seconds * 1e6)) for bin, (count, seconds) in pairs if count}
        return cls(rank, elapsed_ns // 1000, computed_ns // 1000, waits, grains)


@pytest.fixture
def address(tmp_path_factory):
    return tmp_path_factory.mktemp("run") / "public.sock"


@pytest.fixture
def peer(address):
    yield (peer := Peer(address))
    peer.close()


@pytest.fixture
def run(address, tmp_path):
    def run(program, words="", before=(), **settings):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **ALONE, **settings}
        hook = f"LD_PRELOAD={paths.BUILD}/lib/libcosched-pmix.so.1"
        command = [*before, "env", hook, f"COSCHED_SOCKET={address}", program, *words.split()]
        subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=60)

    return run


@pytest.fixture(scope="module")
def paced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paced")
    library = f"{CC} -DLIBRARY -shared -fPIC $apps/paced.c -o mpi.so"
    shell(f"{library}; {CC} $apps/paced.c $PWD/mpi.so", folder, folder)
    return folder / "a.out"


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def real(request, tmp_path_factory):
    if not shutil.which(compiler := f"mpicc.{request.param}"):
        pytest.skip(f"needs {compiler}")
    folder = tmp_path_factory.mktemp("real")
    shell(f"{compiler} $apps/collectives.c -o {request.param}", folder, folder)
    return folder / request.param


@pytest.fixture
def listener(address):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(address))
        listener.listen(0)
        listener.settimeout(10)
        yield listener


def first_connection(listener):
    with listener.accept()[0] as rank:
        return list(iter(lambda: rank.recv(256), b""))


@pytest.fixture
def paces(run, listener):
    def paces(program, words, **settings):
        run(program, words, COSCHED_PACE="yes", **settings)
        return [Pace.read(packet) for packet in first_connection(listener)]

    return paces


@pytest.fixture
def profile(run, tmp_path):
    def profile(program, words=""):
        (folder := tmp_path / "ranks").mkdir()
        run(program, words, COSCHED_PROFILE=str(folder))
        return {call["name"]: call for call in _merge(list(folder.iterdir()))["calls"]}

    return profile


def test_a_rank_reports_at_its_start_and_its_end(paces, paced):
    first, last = paces(paced, "c3 b10 c4 b10 c15 b10 c16 b10 c7", SLURM_PROCID="1234")
    assert first == Pace(1234, 0, 0, 0, {})
    assert last == Pace(1234, 85, 45, 4, {0: (1, 3), 1: (2, 19), 2: (1, 16)})


def test_the_intervals_double_up_to_64_s(paces, paced):
    seconds = [0, 1, 3, 7, 15, 31, 63, 127, 191, 255, 260]
    told = paces(paced, "c400000 b100000 " * 520)
    assert [pace.elapsed_us / 1e6 for pace in told] == seconds


@pytest.mark.parametrize(
    ("words", "computed_us", "waits", "grains"),
    [
        ("c100 f200 b50", 300, 1, {4: (1, 300)}),
        ("c100 t1 c2 t1 c2 T1 c2", 102, 1, {}),
        ("c100 i0 c100 t1 c100 t1 c1 T1 c100", 400, 1, {4: (1, 300)}),
        ("i0 c100 T1 c100 T1", 200, 2, {3: (1, 100)}),
    ],
    ids=["MPI-IO", "a loop of polls", "polls beside work", "a request that has ended"],
)
def test_what_is_computing_and_where_a_grain_ends(paces, paced, words, computed_us, waits, grains):
    assert paces(paced, words)[-1][2:] == (computed_us, waits, grains)


def test_a_very_long_grain_is_in_the_last_bin(paces, paced):
    assert paces(paced, "c128000000 b0")[-1].grains == {11: (1, 128000000)}


def test_nothing_is_sent_unasked(run, paced, listener):
    run(paced, "c2000000 b1")
    assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize("daemon", ["missing", "answering", "old", "silent"])
def test_a_rank_needs_no_daemon(request, run, paced, daemon):
    if daemon != "missing":
        peer = request.getfixturevalue("peer")
        peer.mute, peer.version_skew = daemon == "silent", -(daemon == "old")
    run(paced, "b64000000 " * 50, COSCHED_PACE="yes")


def test_a_rank_outlasts_a_stopped_daemon(paces, paced):
    assert 2 < len(paces(paced, "b64000000 " * 300)) < 300  # the socket has filled


def test_a_new_daemon_gets_the_next_report(run, paced, listener, tmp_path):
    with ThreadPoolExecutor() as pool:
        rank = pool.submit(run, paced, "b1 w0 b1000000", COSCHED_PACE="yes")
        listener.accept()[0].close()
        (tmp_path / "go").touch()
        assert Pace.read(first_connection(listener)[0]).waits == 2
        rank.result()


def test_a_call_makes_no_system_call(run, paced, tmp_path):
    def system_calls(rounds):
        words = "c9 b1 i0 t1 T1 f1 " * rounds
        run(paced, words, before=("strace", "-o", "trace"), COSCHED_PACE="yes")
        return len((tmp_path / "trace").read_text().splitlines())

    assert system_calls(1000) == system_calls(1)


def test_the_effort_has_a_loop_of_polls_as_one_call(run, paced, listener):
    run(paced, "t1 c1 t1 c1 t1 c1 T100000", COSCHED_BALANCE="yield")
    assert EFFORT.unpack(first_connection(listener)[-1]) == (100006000, 0, 100006000, 1)


def test_a_trial_counts_started_collectives_and_none_of_mpi_io(run, paced, peer):
    peer.window = (1, 0)  # asks to hear of each
    run(paced, "b1 f1 i0 t1 T1 f1", COSCHED_TRIAL="yes")
    assert [PROGRESS.unpack(packet)[1] for packet in peer.packets] == [1, 2]


def test_every_form_of_every_collective_is_counted_once(profile, real):
    calls = profile(real)
    waits = calls.pop("Wait")
    assert len(calls) == 3 * (22 if real.name == "openmpi" else 22 + 21)
    assert waits["count"] == len(calls) * 2 / 3
    for name, call in calls.items():
        assert (name, call["count"], [grain["count"] for grain in call["grains"]]) == (name, 1, [1])
        assert call["sizes"] in ([], [{"at_least_bytes": 8 * ("arrier" not in name), "count": 1}])
    assert sum(bool(call["sizes"]) for call in calls.values()) in (3 * 9, 3 * (9 + 8))


def test_a_started_collective_ends_its_grain_where_it_is_awaited(profile, real):
    call = profile(real, "overlap")["Allreduce_init"]
    assert call["count"] == sum(grain["count"] for grain in call["grains"]) == 3
    assert min(grain["mean_ns"] for grain in call["grains"]) >= 20e6


def test_mpi_io_has_no_collectives_and_no_waits(paces, real):
    *_, last = paces(real, "file")
    assert (last.waits, [count for count, _ in last.grains.values()]) == (1, [1])


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        (engine.GLOBAL, "Allreduce Iallreduce Reduce_scatter_init_c Ireduce_scatter_block"),
        (engine.BROADCAST, "Bcast Ibcast Reduce_c Igatherv_c Scan_init Exscan_init_c"),
        (engine.NEIGHBOURS, "Neighbor_alltoall Ineighbor_allgatherv_c Neighbor_alltoallw_init"),
    ],
)
def test_the_simulator_knows_each_form(pattern, names):
    assert {profile_file._pattern(name) for name in names.split()} == {pattern}
