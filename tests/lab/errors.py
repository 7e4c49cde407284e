"""What the lab raises."""

from __future__ import annotations

import subprocess


class LabError(Exception):
    """The lab could not do what was asked. The text is meant for a person."""


class CommandFailed(subprocess.CalledProcessError):
    """A CalledProcessError that shows what the command said."""

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.stdout or ''}{self.stderr or ''}".rstrip()


def require_success(done: subprocess.CompletedProcess[str]) -> str:
    """Return the command's output, or raise CommandFailed."""
    if done.returncode != 0:
        raise CommandFailed(done.returncode, done.args, done.stdout, done.stderr)
    return done.stdout
