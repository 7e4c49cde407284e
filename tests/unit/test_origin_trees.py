"""The origins of real processes, in a PID namespace. test_origin.c has the rules."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab import paths

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")

IN_A_NAMESPACE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
SCRIPTS = {
    "check.py": "#!/usr/bin/env python3\nimport os\nos.system('./probe')",
    "a-script-with-a-long-name": "#!/bin/sh\n(./probe; :); :",
}
# The effective user stays root, as in a setuid program.
AS_USER = "setpriv --ruid=1234"


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "probe").symlink_to(paths.BUILD.resolve() / "tests/unit/origin_probe")
        for starter in ("cron", "slurmd", "slurmstepd", "kthreadd", "collector"):
            shutil.copy("/bin/bash", folder / starter)
        for script, text in SCRIPTS.items():
            (folder / script).write_text(text + "\n")
            (folder / script).chmod(0o755)
        yield folder


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("./collector -c './check.py; :'", "collector"),
        ("python3 -u ./check.py", "check.py"),
        ("./slurmd -c './check.py; :'", "check.py"),
        ("./slurmd -c './probe; :'", "probe"),
        ("""./cron -c '(sh -c "timeout 60 env A=1 python3 check.py; :"; :); :'""", "check.py"),
        ("./cron -c './a-script-with-a-long-name; :'", "a-script-with-a-long-name"),
        ("./slurmstepd -c './check.py; :'", "another job"),
        (f"{AS_USER} ./cron -pc 'setpriv --reuid=0 ./check.py; :'", "another user"),
        (f"{AS_USER} ./slurmstepd -pc 'setpriv --reuid=0 ./probe; :'", "another user"),
        ("./kthreadd -c './probe; :'", "kthreadd"),
        ("""python3 -c 'import pty; pty.spawn("./check.py")'""", "another user"),
        ("./probe 99999", "gone"),
    ],
)
def test_a_real_tree(folder, command, name):
    done = subprocess.run(
        [*IN_A_NAMESPACE, "sh", "-c", f"{command}; :"],
        cwd=folder,
        env={"PATH": paths.SYSTEM_PATH},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert done.stdout.strip() == name, done.stderr
