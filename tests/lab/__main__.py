"""Keeps a lab up, with PTP, for a shell on its head or for one command."""

from __future__ import annotations

import argparse
import signal
import subprocess
import sys

from lab import paths
from lab.accounts import ACCOUNTS
from lab.cluster import Lab
from lab.errors import LabError

WELCOME = """\
You are {user} on the head of a Slurm cluster. Leave the shell to take it down. Try:
  sinfo
  srun -N{nodes} --cosched=class90 cosched-allreduce --seconds=5
The policy is {policy}, and the logs are in {logs}."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m lab", description=__doc__)
    parser.add_argument("--nodes", type=int, default=2, help="(default 2)")
    parser.add_argument("--cpus-per-node", type=int, default=1, help="(default 1)")
    parser.add_argument("--user", default="alice", choices=[account.name for account in ACCOUNTS])
    parser.add_argument("--no-cosched", action="store_true", help="plain Slurm; builds nothing")
    parser.add_argument("command", nargs="*", help="after --; the default is a shell")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        with Lab(args.nodes, args.cpus_per_node, None if args.no_cosched else paths.PREFIX) as lab:
            if not args.no_cosched:
                lab.start_ptp_master()
            command = args.command or ["bash"]
            if not args.command and sys.stdin.isatty():
                print(WELCOME.format(**vars(args), policy=lab.policy_path, logs=paths.LOG))
                # Job control needs a terminal that belongs to the head's PID namespace.
                command = ["script", "--quiet", "--return", "--command", "bash", "/dev/null"]
            status = lab.interact(command, user=args.user)
    except (LabError, subprocess.SubprocessError) as error:
        sys.exit(f"lab: {error}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
