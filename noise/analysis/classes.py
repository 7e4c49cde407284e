"""The site's classes, as cosched check reports them."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from analysis import quantity
from analysis.command import Failure


class Class(NamedTuple):
    name: str
    period: float  # nanoseconds
    duty: float  # percent
    guarded: bool = True
    realtime: bool = True


def of_policy() -> list[Class]:
    conf = ["--conf", os.environ["COSCHED_CONF"]] if "COSCHED_CONF" in os.environ else []
    command = [os.environ["COSCHED_PROGRAM"], *conf, "check", "--json"]
    policy = json.loads(subprocess.run(command, capture_output=True).stdout)
    if not policy["valid"]:
        raise Failure(policy["error"])
    avoids = policy["kernel_guard"] == "avoid"
    return [
        Class(each["name"], each["period_ns"], each["duty"], avoids and realtime, realtime)
        for each in policy["classes"]
        for realtime in [each["favored"].startswith(("fifo", "rr"))]
    ]


def find(name: str) -> Class:
    """A class of the policy, or one that is not written yet, as PERIOD:DUTY."""
    if ":" in name:
        period, _, duty = name.partition(":")
        try:
            return Class(name, quantity.positive_time(period), quantity.count(1, 94)(duty))
        except argparse.ArgumentTypeError as error:
            raise Failure(f"--class {name}: {error}", 2) from None
    known: Sequence[Class] = of_policy()
    for each in known:
        if each.name.lower() == name.lower():
            return each
    names = ", ".join(each.name for each in known) or "none"
    raise Failure(f"unknown class {name!r}; the policy has {names}; or write PERIOD:DUTY", 2)
