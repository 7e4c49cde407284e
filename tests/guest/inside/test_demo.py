"""`make demo` on cgroup v2."""

import subprocess

from lab import cgroups, paths


def test_make_demo():
    assert cgroups.version() == 2

    demo = subprocess.run(
        ["make", f"builddir={paths.BUILDDIR}", "demo"], stdout=subprocess.PIPE, text=True
    )

    print(demo.stdout)
    assert demo.returncode == 0
    (row,) = (line for line in demo.stdout.splitlines() if line.startswith("--cosched=class90"))
    assert row.count("%") == 3
    assert (paths.BUILD / "demo.png").read_bytes().startswith(b"\x89PNG")
