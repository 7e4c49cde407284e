"""Applications that tests build against an installed cosched, as a user would."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from lab.errors import require_success

SOURCES = Path(__file__).parent
COSCHED = "$(pkg-config --cflags --libs cosched)"
CC = "cc -D_GNU_SOURCE -Wall -Wextra -Werror -O2 -pthread"


def shell(command: str, prefix: Path, folder: Path) -> str:
    """Run a command in FOLDER, where pkg-config knows PREFIX and $apps names these sources."""
    env = {**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "apps": str(SOURCES)}
    done = subprocess.run(
        ["bash", "-ec", f"umask 022; {command}"],
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
    )
    return require_success(done)
