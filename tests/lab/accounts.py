"""The users and groups that exist inside the lab, and nowhere else."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from lab import paths
from lab.errors import LabError


@dataclass(frozen=True)
class Account:
    name: str
    uid: int  # also the id of its own group

    @property
    def home(self) -> Path:
        return paths.HOME / self.name


# Debian reserves 65000 to 65533 and never hands them out, so no real user owns a lab process.
ACCOUNTS = (
    Account("root", 0),
    Account("daemon", 1),
    Account("alice", 65001),
    Account("bob", 65002),
    Account("nobody", 65534),
)
SHARED_GROUPS = ("tty:x:5:", "hpc:x:65100:alice")


def find(name: str) -> Account:
    for account in ACCOUNTS:
        if account.name == name:
            return account
    raise LabError(f"the lab has no user {name}, only {', '.join(a.name for a in ACCOUNTS)}")


def create() -> None:
    users = [f"{a.name}:x:{a.uid}:{a.uid}::{a.home}:/bin/bash" for a in ACCOUNTS]
    groups = [*(f"{a.name}:x:{a.uid}:" for a in ACCOUNTS), *SHARED_GROUPS]
    (paths.ETC / "passwd").write_text("\n".join(users) + "\n")
    (paths.ETC / "group").write_text("\n".join(groups) + "\n")
    (paths.ETC / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    for account in ACCOUNTS:
        account.home.mkdir(parents=True)
        os.chown(account.home, account.uid, account.uid)
