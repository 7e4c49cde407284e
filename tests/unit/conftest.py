import json
import subprocess

import pytest

from lab import paths
from unit.command import cosched


class Installed:
    """The command as installed, which finds the programs of noise/."""

    def __init__(self, prefix):
        self.program = prefix / "bin/cosched"

    def __call__(self, *words, **options):
        return cosched(*map(str, words), program=self.program, **options)

    def json(self, *words):
        done = self(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    settings = [f"prefix={prefix}", f"sysconfdir={prefix}/etc", f"builddir={paths.BUILDDIR}"]
    command = ["make", "-s", "-j2", "install", "DESTDIR=", *settings]
    subprocess.run(command, cwd=paths.CHECKOUT, check=True)
    return Installed(prefix)


@pytest.fixture
def installed(installation, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return installation
