"""libcosched-pmix: PMIx events, and io=auto for applications that know nothing of cosched."""

import shutil

import pytest

from apps import CC, SOURCES, shell
from jobs import QUICK

PMIX = "$(pkg-config --cflags --libs pmix)"
HOOK = "$(pkg-config --libs cosched) -lcosched-pmix"
OPEN_MPI = "srun -N2 --mpi=pmix"
MPICH = "srun -N1 --mpi=pmi2"  # one rank: which launchers MPICH knows depends on its build
ALL_DETACHED = {"init:plain", "write:plain", "finalize:plain", "exit:scheduled"}


@pytest.fixture(autouse=True)
def policy(lab):
    lab.policy(QUICK)


def build(lab, command):
    if not shutil.which(compiler := command.split()[0]):
        pytest.skip(f"needs {compiler}")
    shell(f"{command} -o app", lab.prefix, lab.shared)


def hook(lab):
    return f"{lab.prefix}/lib/libcosched-pmix.so.1"


def spy_on(lab, command):
    """Run with a preloaded library of the user's own, and return all that it has seen."""
    shell(f"{CC} -shared -fPIC $apps/spy.c -o spy.so", lab.prefix, lab.shared)
    launcher, _, program = command.partition(" -- ")
    preload = f"--export=ALL,LD_PRELOAD={lab.shared}/spy.so"
    return set(lab.run(f"{launcher} {preload} {program}", check=True).stdout.split())


@pytest.mark.parametrize(
    ("compiler", "libraries", "preloaded"),
    [
        ("cc", PMIX, True),
        ("cc", f"{HOOK} {PMIX}", False),
        ("mpicc.openmpi -DWITH_MPI", PMIX, True),
        ("mpicc.openmpi -DWITH_MPI", f"{PMIX} {HOOK}", False),
    ],
    ids=["preloaded", "linked", "preloaded beside Open MPI", "linked last beside Open MPI"],
)
@pytest.mark.smoke
def test_events_detach_and_attach(lab, compiler, libraries, preloaded):
    build(lab, f"{compiler} -D_GNU_SOURCE $apps/phases.c {libraries}")
    preload = f"env LD_PRELOAD={hook(lab)}" if preloaded else ""
    done = lab.run(f"{OPEN_MPI} -l --cosched=quick {preload} ./app io io compute", check=True)
    for rank in "01":
        seen = [line.split()[1] for line in done.stdout.splitlines() if line[0] == rank]
        assert seen == ["plain", "plain", "favored"]
    assert done.stderr == ""


def test_compute_ends_a_detached_start_and_events_outlast_a_restart_of_pmix(lab):
    build(lab, f"{CC} $apps/phases.c {HOOK} {PMIX}")
    command = "srun -N1 --mpi=none --cosched=quick,detached ./app other compute restart io"
    assert lab.run(command, check=True).stdout.split() == ["plain", "favored", "plain"]


@pytest.mark.parametrize(
    "command",
    [
        "mpicc.openmpi -D_GNU_SOURCE $apps/write.c",
        "mpifort.openmpi -DMPIF_H $apps/write.F90",
        "mpifort.openmpi -DMPI $apps/write.F90",
        "mpifort.openmpi -DMPI_F08 $apps/write.F90",
        "h5pcc.openmpi -shlib $apps/write_hdf5.c",
    ],
    ids=["C", "mpif.h", "use mpi", "mpi_f08", "HDF5"],
)
@pytest.mark.smoke
def test_io_auto_under_open_mpi(lab, command):
    build(lab, command)
    assert spy_on(lab, f"{OPEN_MPI} --cosched=quick,io=auto -- ./app") == ALL_DETACHED
    assert (lab.shared / "data").read_bytes().endswith(b"ab")


def test_io_auto_under_mpi4py(lab):
    shutil.copy(SOURCES / "write.py", lab.shared)
    seen = spy_on(lab, f"{OPEN_MPI} --cosched=quick,io=auto -- /usr/bin/python3 write.py")
    assert seen == ALL_DETACHED
    assert (lab.shared / "data").read_bytes() == b"ab"


@pytest.mark.parametrize(
    "command",
    ["mpicc.mpich -D_GNU_SOURCE $apps/write.c", "mpifort.mpich -DMPI_F08 $apps/write.F90"],
    ids=["C", "mpi_f08"],
)
def test_io_auto_under_mpich(lab, command):
    build(lab, command)
    # MPICH need not start a thread, and then the spy sees neither its start nor its end.
    seen = spy_on(lab, f"{MPICH} --cosched=quick,io=auto -- ./app")
    assert {"write:plain", "exit:scheduled"} <= seen <= ALL_DETACHED
    assert (lab.shared / "data").read_bytes() == b"a"


def test_io_auto_attaches_after_a_pause_and_before_a_fork(lab):
    build(lab, "mpicc.openmpi -D_GNU_SOURCE $apps/write.c")
    done = lab.run(f"{OPEN_MPI} --cosched=quick,io=auto ./app linger", check=True)
    assert set(done.stdout.split()) == {"after-pause:scheduled", "child:favored"}


def test_without_io_auto_the_hook_passes_calls_through(lab):
    build(lab, f"mpicc.openmpi -D_GNU_SOURCE $apps/write.c {HOOK}")
    seen = spy_on(lab, f"{OPEN_MPI} --cosched=quick -- ./app")
    assert "write:scheduled" in seen  # a busy machine can make the step give way later on
    assert (lab.shared / "data").read_bytes() == b"ab"


def test_io_auto_leaves_a_shell_alone(lab):
    look = "ls /proc/$$/task | wc -l; ls /proc/$$/fd; grep -o 'lib[^/]*so' /proc/$$/maps"
    (lab.shared / "look").write_text(look)
    plain, hooked = (
        lab.run(f"srun -N1 --mpi=none --cosched=quick{option} bash look", check=True)
        for option in ("", ",io=auto")
    )
    before, after = set(plain.stdout.split()), set(hooked.stdout.split())
    assert after ^ before == {"libcosched.so", "libcosched-pmix.so"}
    assert hooked.stdout.startswith("1\n")
    assert hooked.stderr == ""


def test_a_preloaded_sanitizer_stays_first(lab):
    build(lab, "cc -fsanitize=address $apps/probe.c -D_GNU_SOURCE")
    runtime = shell("cc -print-file-name=libasan.so", lab.prefix, lab.shared).strip()
    launcher = "env -u LD_PRELOAD srun -N1 --mpi=none --cosched=quick,io=auto"
    own = f"--export=ALL,ASAN_OPTIONS=detect_leaks=0,LD_PRELOAD={runtime}"

    assert lab.run(f"{launcher} {own} printenv LD_PRELOAD", check=True).stdout.startswith(runtime)
    for export in ("", own):
        done = lab.run(f"{launcher} {export} ./app", check=True)
        assert "MPI_Init missing" in done.stdout
        assert done.stderr == ""


@pytest.mark.parametrize(
    "own",
    [
        "COSCHED_IO=x COSCHED_TRIAL= COSCHED_BALANCE=x COSCHED_ADDED=gc LD_PRELOAD= PYTHONPATH=",
        "LD_PRELOAD=libm.so.6 PYTHONPATH=/a:/b",
        "-u LD_PRELOAD -u PYTHONPATH",
    ],
    ids=["odd values", "lists", "unset"],
)
def test_a_class_alone_leaves_the_environment_as_it_is(lab, own):
    def environment(outer, inner):
        step = "srun -N1 -w n1 --mpi=none --overlap"
        done = lab.run(f"env {own} {step} {outer} {step} {inner} env -0", check=True)
        lines = done.stdout.split("\0")
        return {line for line in lines if not line.startswith(("SLURM_", "_SLURM_", "SRUN_"))}

    plain = environment("", "")
    assert environment("--cosched=quick", "") == plain
    assert environment("--cosched=quick,io=auto,gc,trial", "--cosched=quick") == plain
    assert "COSCHED_IO=auto" in environment("--cosched=quick,io=auto", "--cosched=quick,io=auto")


def test_preload_no_leaves_the_hook_out_of_a_trial(lab):
    def has_hook(words):
        return "libcosched" in lab.run(f"srun -N1 --cosched=quick,{words} env", check=True).stdout

    assert has_hook("trial")
    assert not has_hook("trial,preload=no")
