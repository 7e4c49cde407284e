"""Builds against the C libraries of Enterprise Linux 8 and 9, and runs unit tests on them."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from guest import CACHE, conda
from lab import paths

GLIBC = {"el8": "2.28", "el9": "2.34"}
LIBRARIES = ("cmocka", "libhwloc", "jansson")  # conda-forge builds them for an older glibc still
TESTS = ("programs", "command", "policy", "policy_habits", "policy_manual")


def environment(name: str) -> Path:
    prefix = conda.environment(f"{name}-libraries", [f"sysroot_linux-64={GLIBC[name]}", *LIBRARIES])
    if not (prefix / "include/slurm").exists():
        (prefix / "include/slurm").symlink_to("/usr/include/slurm")
    return prefix


def test(name: str) -> int:
    prefix, built = environment(name), CACHE / name
    root = prefix / "x86_64-conda-linux-gnu/sysroot"
    folders = f"{root}/lib64:{root}/usr/lib64:{prefix}/lib"
    loader = root / "lib64/ld-linux-x86-64.so.2"
    linking = f"--dynamic-linker={loader},--disable-new-dtags,-rpath={folders}"
    settings = {
        "builddir": built.relative_to(paths.CHECKOUT),
        "CC": f"gcc --sysroot={root} -B{root}/usr/lib64",
        "CFLAGS": "-O1 -Wno-deprecated-declarations",  # cmocka 2 has renamed some checks
        "CPPFLAGS": f"-isystem {prefix}/include",
        "LDFLAGS": f"-L{prefix}/lib -Wl,{linking}",
        **{f"with_{part}": "no" for part in ("mpi", "fortran", "pmix", "man", "libcgroup")},
    }
    words = [f"{key}={value}" for key, value in settings.items()]
    subprocess.run(["make", "-s", "-j2", *words, "unit-programs"], cwd=paths.CHECKOUT, check=True)

    loaded = subprocess.check_output([loader, "--list", built / "bin/coschedd"], text=True)
    if f"libc.so.6 => {root}" not in loaded:
        sys.exit(f"test-el: the programs do not run on the C library of {name}:\n{loaded}")
    tests = [f"tests/unit/test_{each}.py" for each in TESTS]
    env = {**os.environ, "COSCHED_BUILD": str(built)}
    return subprocess.call([sys.executable, "-m", "pytest", *tests], cwd=paths.CHECKOUT, env=env)


if __name__ == "__main__":
    sys.exit(max(map(test, GLIBC)))
