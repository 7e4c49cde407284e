"""Cross-compiles for arm64, and runs the unit tests that start no compiler under qemu-user."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from guest import CACHE
from guest.mirror import private_apt, this_release
from lab import paths

LIBRARIES = ("bpf", "cgroup", "cmocka", "hwloc", "jansson")
INDIRECT = ("libcap2", '?name("^libelf1(t64)?$")', "libudev1", "libzstd1", "zlib1g")
TESTS = ("programs", "command", "policy", "policy_manual")
SOME_WAITS = "spin/*/1s/"  # the whole matrix would take minutes under emulation
TRIPLET = "aarch64-linux-gnu"


def sysroot() -> Path:
    """The libraries, unpacked and never installed. The C library comes with the compiler."""
    root = CACHE / f"arm64-{'-'.join(LIBRARIES)}"
    if not root.exists():
        draft = root.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        apt = private_apt(this_release(), draft / "apt", "arm64")
        headers = [f"lib{name}-dev" for name in LIBRARIES]
        wanted = re.findall(
            rf"Depends: (lib(?:{'|'.join(LIBRARIES)})\d+)", apt("apt-cache", "depends", *headers)
        )
        apt("apt-get", "download", "--quiet=2", *headers, *wanted, *INDIRECT)
        for package in draft.glob("apt/*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, draft], check=True)
        for link in draft.rglob("*.so"):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(f"{root}{target}")
        draft.rename(root)
    return root


def main() -> int:
    root, built, wrapped = sysroot(), CACHE / "arm64", CACHE / "arm64-emulated"
    libraries = f"{root}/usr/lib/{TRIPLET}:{root}/lib/{TRIPLET}"
    settings = {
        "builddir": built.relative_to(paths.CHECKOUT),
        "CC": f"{TRIPLET}-gcc",
        "AR": f"{TRIPLET}-ar",
        "CPPFLAGS": f"-isystem {root}/usr/include -isystem {root}/usr/include/{TRIPLET}",
        "LDFLAGS": f"-L{root}/usr/lib/{TRIPLET} -Wl,-rpath-link={libraries}",
        **dict.fromkeys(("with_mpi", "with_fortran", "with_pmix", "with_man"), "no"),
    }
    words = [f"{name}={value}" for name, value in settings.items()]
    subprocess.run(["make", "-s", "-j2", *words, "unit-programs"], cwd=paths.CHECKOUT, check=True)

    # Scripts stand in for the programs, so that the machine needs no binfmt_misc.
    emulator = f"qemu-aarch64 -L /usr/{TRIPLET} -E LD_LIBRARY_PATH={libraries}"
    for program in built.rglob("*"):
        if program.is_file() and os.access(program, os.X_OK):
            script = wrapped / program.relative_to(built)
            script.parent.mkdir(parents=True, exist_ok=True)
            script.write_text(f'#!/bin/sh\nexec {emulator} {program} "$@"\n')
            script.chmod(0o755)
    tests = [f"tests/unit/test_{name}.py" for name in TESTS]
    env = {**os.environ, "COSCHED_BUILD": str(wrapped), "SIM_CELLS": SOME_WAITS}
    return subprocess.call([sys.executable, "-m", "pytest", *tests], cwd=paths.CHECKOUT, env=env)


if __name__ == "__main__":
    sys.exit(main())
