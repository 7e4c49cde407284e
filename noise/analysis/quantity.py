"""Times and counts as people write and read them. Times are nanoseconds."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable

UNITS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}
LONGEST_NS = 1e15


def time(text: str) -> float:
    """A bare number is seconds."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([mun]?s)?", text.lower().replace("µ", "u"))
    if not match or (ns := float(match[1]) * UNITS[match[2] or "s"]) > LONGEST_NS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 250us, 1.5ms or 10s")
    return ns


def positive_time(text: str) -> float:
    if (ns := time(text)) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is too short")
    return ns


def count(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        digits = text.replace(",", "")
        if not digits.isdecimal() or not least <= int(digits) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from {least} to {most:,}")
        return int(digits)

    return parse


def show_time(ns: float) -> str:
    unit = next((unit for unit, size in UNITS.items() if ns >= size), "ns")
    return f"{ns / UNITS[unit]:.{4 if ns < 1e13 else 7}g} {unit}"


def gigahertz(text: str) -> float:
    if not re.fullmatch(r"\d+\.?\d*|\.\d+", text) or not 0.001 <= float(text) <= 100:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0.001 to 100")
    return float(text)
