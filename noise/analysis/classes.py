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
    reserves: bool = True
    realtime: bool = True
    elastic: bool = False
    shrinks: bool = False  # the kernel's reserve
    watches: bool = False  # and changes nothing


def of_policy() -> list[Class]:
    conf = ["--conf", os.environ["COSCHED_CONF"]] if "COSCHED_CONF" in os.environ else []
    command = [os.environ["COSCHED_PROGRAM"], *conf, "check", "--json"]
    policy = json.loads(subprocess.run(command, capture_output=True).stdout)
    if not policy["valid"]:
        raise Failure(policy["error"])
    kernel_guard = policy["kernel_guard"]
    return [
        Class(
            each["name"],
            each["period_ns"],
            each["duty"],
            kernel_guard in ("avoid", "shrink") and realtime,
            realtime,
            each["window"] == "elastic",
            kernel_guard == "shrink",
            each["favored"] == "none",
        )
        for each in policy["classes"]
        for realtime in [each["favored"].startswith(("fifo", "rr"))]
    ]


def find(name: str) -> Class:
    """A class of the policy, or one that is not written yet, as PERIOD:DUTY[:elastic][:shrink]."""
    if ":" in name:
        period, duty, *words = (word.strip() for word in name.lower().split(":"))
        if set(words) - {"fixed", "elastic", "shrink"} or {"fixed", "elastic"} <= set(words):
            raise Failure(f"--class {name}: write PERIOD:DUTY[:elastic][:shrink]", 2)
        try:
            schedule = quantity.period(period), quantity.decimal(1, 94, "%")(duty)
            return Class(name, *schedule, elastic="elastic" in words, shrinks="shrink" in words)
        except argparse.ArgumentTypeError as error:
            raise Failure(f"--class {name}: {error}", 2) from None
    known: Sequence[Class] = of_policy()
    for each in known:
        if each.name.lower() == name.lower():
            if each.watches:
                raise Failure(f"the class {each.name} only watches, so leave out --class", 2)
            return each
    names = ", ".join(each.name for each in known if not each.watches) or "none"
    raise Failure(f"unknown class {name!r}; the policy has {names}; or write PERIOD:DUTY", 2)
