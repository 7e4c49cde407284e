"""`make demo` on cgroup v2."""

import re
import subprocess

from lab import cgroups, paths


def test_make_demo():
    assert cgroups.version() == 2

    demo = subprocess.run(
        ["make", f"builddir={paths.BUILDDIR}", "demo"], stdout=subprocess.PIPE, text=True
    )

    print(demo.stdout)
    assert demo.returncode == 0
    watched, report = demo.stdout.split("\n$ cosched report runs/")
    assert "cosched report runs/" in watched
    assert re.search(r"nodecheck.*\bn2\b", report)
    (row,) = (line for line in demo.stdout.splitlines() if line.startswith("--cosched=class90"))
    assert row.count("%") == 3
    assert (paths.BUILD / "demo.png").read_bytes().startswith(b"\x89PNG")
