"""Earlier releases, built from the project's history, to upgrade from."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

from lab import paths
from lab.errors import require_success

COMMITS = {"1.0.0": "a0c9495", "1.1.0": "0d8c52f"}
LAST = "1.1.0"
MAKE = f"make --silent --jobs=2 prefix={paths.PREFIX} sysconfdir={paths.POLICY.parent}"


def _run(command: str, folder: Path) -> None:
    shell = ["bash", "-eo", "pipefail", "-c", command]
    done = subprocess.run(shell, cwd=folder, env=paths.BUILD_ENV, capture_output=True, text=True)
    require_success(done)


def source(version: str) -> Path:
    """Needs a clone with its history."""
    folder = paths.CHECKOUT / "build/releases" / version
    if not (folder / "Makefile").exists():
        folder.mkdir(parents=True, exist_ok=True)
        _run(f"git archive {COMMITS[version]} | tar --extract --directory={folder}", paths.CHECKOUT)
    return folder


def install(version: str, target: str = "install") -> None:
    """Put that release's files in the place of those that the lab has."""
    _run(f"{MAKE} {target}", source(version))


def install_next(target: str) -> None:
    """The same with the checkout, built as if it were a later release."""
    _run(f"{MAKE} VERSION=99.0.0 builddir=build/releases/next {target}", paths.CHECKOUT)


def without_window(policy: str) -> str:
    """The policy for release 1.0.0, which has only fixed windows and no key for them."""
    return re.sub(r" Window=\w+", "", policy)
