"""The preloaded libraries in programs of other C libraries, and beside several MPIs."""

import os
import re
import subprocess
import sys

import pytest

from apps import shell
from lab import paths

LIBRARIES = [paths.BUILD / f"lib/libcosched{name}.so.1" for name in ("-pmix", "")]
HOOK = LIBRARIES[0]
pytestmark = pytest.mark.skipif(
    "sanitized" in paths.BUILDDIR, reason="a sanitizer's runtime needs this machine's C library"
)

# Each is in the libc.so.6 of glibc 2.17. Look there before you add one.
PORTABLE = """
    __errno_location __stack_chk_fail __tls_get_addr clock_gettime clock_nanosleep close connect
    dl_iterate_phdr environ fclose fcntl fdopen fprintf free getenv getpagesize getrusage
    getsockopt malloc memcpy memmove memset mkostemp mprotect nanosleep pthread_mutex_init
    pthread_mutex_lock pthread_mutex_unlock pthread_self pthread_setcancelstate recv secure_getenv
    send setsockopt shutdown sigfillset snprintf socket strcmp strlen strspn syscall
"""

MPI = """
    int puts(const char *);
    int MPI_Init(void) { return puts("init " NAME) < 0; }
    int MPI_Barrier(void) { return puts("barrier " NAME) < 0; }
"""
MODULE = "int MPI_Init(), MPI_Barrier(); int use(void) { return MPI_Init() + MPI_Barrier(); }"


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda path: path.name)
def test_the_libraries_call_only_what_old_glibc_has_and_name_no_version_of_it(library, tmp_path):
    listing = shell(f"nm -Du {library}", tmp_path, tmp_path)
    needed = set(re.findall(r" U (?!cosched_)(\S+)", listing))
    assert len(needed) > 10
    files = re.findall(r"NEEDED +(\S+)", shell(f"objdump -p {library}", tmp_path, tmp_path))
    assert set(files) - {"libcosched.so.1"} == {"libc.so.6"}
    assert needed - set(PORTABLE.split()) == set()


def test_a_musl_program_makes_threads_and_forks_under_them(tmp_path):
    source = paths.CHECKOUT / "tests/programs/own-calls.c"
    shell(f"musl-gcc -D_GNU_SOURCE {source} -o calls", tmp_path, tmp_path)
    preload = f"LD_PRELOAD={LIBRARIES[0]}:{LIBRARIES[1]} COSCHED_IO=auto"
    unprivileged = "setpriv --bounding-set=-sys_nice" if os.geteuid() == 0 else ""

    assert shell(f"{unprivileged} env {preload} ./calls 0.1 2>&1", tmp_path, tmp_path) == "done\n"


@pytest.mark.parametrize("modes", ["LOCAL LOCAL", "LOCAL GLOBAL", "GLOBAL LOCAL"], ids=str.lower)
@pytest.mark.parametrize("variable", ["COSCHED_IO", "COSCHED_PROFILE", "COSCHED_PACE"])
def test_each_call_reaches_the_mpi_that_it_would_without_the_hook(tmp_path, modes, variable):
    (tmp_path / "mpi.c").write_text(MPI)
    (tmp_path / "module.c").write_text(MODULE)
    for name in ("stub", "real"):
        library = f"""cc -shared -fPIC -DNAME='"{name}"' mpi.c -o lib{name}.so"""
        shell(
            f"{library}; cc -shared -fPIC module.c $PWD/lib{name}.so -o {name}.so",
            tmp_path,
            tmp_path,
        )
    loads = [
        f"CDLL('./{name}.so', RTLD_{mode})" for name, mode in zip(("stub", "real"), modes.split())
    ]
    code = f"from ctypes import *; a, b = {', '.join(loads)}; b.use(); a.use(); b.use()"

    def run(**env):
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert "barrier stub" in run()
    assert run(LD_PRELOAD=str(HOOK), COSCHED_SOCKET="absent", **{variable: "auto"}) == run()
