"""Where the lab keeps its files.

Only one lab runs at a time, so the names are fixed, and the next lab finds what a killed one left.
"""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILDDIR = os.environ.get("COSCHED_BUILD", "build")  # as make sees it, from the checkout
BUILD = CHECKOUT / BUILDDIR

LOCK = Path("/run/lock/cosched-lab.lock")

# Not under /tmp, since cosched distrusts a policy below a folder that anyone can write,
# and not under /run, which is often mounted noexec.
ROOT = Path("/var/lib/cosched-lab")
ETC = ROOT / "etc"  # each entry covers its namesake in /etc, inside the lab
HOME = ROOT / "home"
LOG = ROOT / "log"
MUNGE_KEY = ROOT / "munge.key"
PLUGSTACK = ETC / "slurm/plugstack.conf"
PREFIX = ROOT / "prefix"
POLICY = PREFIX / "etc/cosched.conf"
SHARED = ROOT / "shared"
SPOOL = ROOT / "spool"

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
BUILD_ENV = {"PATH": SYSTEM_PATH, "HOME": str(Path.home())}  # Open MPI 5's mpicc needs a HOME
TOOLS = CHECKOUT / "build/tools"  # packages that install-deps unpacks instead of installing
