"""Runs suites of tests in guests, or any command in one."""

from __future__ import annotations

import argparse
import shlex
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

from guest import kernel, userland
from guest.machine import Image, boot
from guest.suites import SUITES, Suite
from lab import LabError
from lab.lock import machine_lock

DEADLINE_S = 900
PYTEST = "python3 -m pytest -v --no-header --tb=short --capture=tee-sys --assert=plain"


def prepare(suite: Suite) -> Image:
    if suite.packaged:
        return Image(kernel.unpacked(suite.kernel), userland.for_packages(suite.packages), "", 2)
    root = userland.bootstrapped(suite.debian, suite.packages) if suite.debian else None
    return Image(
        kernel.unpacked(suite.kernel),
        root,
        userland.build(root, suite.settings),
        suite.cgroup_version,
    )


def run(suite: Suite, image: Image, command: str) -> bool:
    with ExitStack() as stack:
        if suite.peer:
            near, far = map(stack.enter_context, socket.socketpair())
            peer = stack.enter_context(boot(image, "n2", suite.peer, "1", far))
            guest = stack.enter_context(boot(image, "n1", command, "1", near))
            threading.Thread(target=relay, args=(peer, "n2: "), daemon=True).start()
        else:
            guest = stack.enter_context(boot(image, "n1", command, suite.cpus))
        threading.Thread(target=relay, args=(guest, ""), daemon=True).start()
        return guest.wait(DEADLINE_S) == 0


def relay(guest: subprocess.Popen[bytes], label: str) -> None:
    assert guest.stdout
    for line in guest.stdout:
        if not line.startswith(b"[    0.000000]"):  # the kernel's greeting
            print(label + line.decode(errors="replace"), end="", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m guest", description=__doc__)
    parser.add_argument(
        "suites", nargs="+", choices=SUITES, metavar="SUITE", help=", ".join(SUITES)
    )
    parser.add_argument("-k", default="", metavar="EXPRESSION", help="select tests, as in pytest")
    parser.add_argument("-c", metavar="COMMAND", help="run this shell command instead of the tests")
    parser.add_argument("--prepare", action="store_true", help="install and build, but do not boot")
    args = parser.parse_args()

    failed = []
    for name in args.suites:
        suite = SUITES[name]
        tests = [f"tests/guest/inside/test_{topic}.py" for topic in suite.topics]
        command = args.c or f"uname -sr; {PYTEST} {shlex.join(['-k', args.k, *tests])}"
        command = f"export MAKEFLAGS={shlex.quote(suite.settings)}; {command}"
        try:
            image = prepare(suite)
            if args.prepare:
                continue
            with machine_lock():
                started = time.monotonic()
                print(f"guest: booting {name}", flush=True)
                passed = run(suite, image, command)
        except (LabError, subprocess.SubprocessError) as error:
            sys.exit(f"guest: {name} FAILED: {error}")
        verdict = "passed" if passed else "FAILED"
        print(f"guest: {name} {verdict} in {time.monotonic() - started:.0f} s", flush=True)
        failed += [] if passed else [name]
    if failed:
        sys.exit(f"guest: FAILED: {', '.join(failed)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
