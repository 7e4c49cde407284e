"""Where Debian's packages come from."""

import subprocess

from lab import LabError

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    """The first mirror of Debian's main archive that this machine's apt knows."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    if not (mirrors := subprocess.check_output(query, text=True).split()):
        raise LabError("apt knows no Debian mirror; run apt-get update")
    return mirrors[0]


def mirror_settings() -> str:
    """How this machine's apt treats that mirror, which may be a dated snapshot."""
    return subprocess.check_output(["apt-config", "dump", "Acquire::Check-Valid-Until"], text=True)
