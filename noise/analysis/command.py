"""What the subcommands share: dispatch, failure, and the two ways to print."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import json
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

PROGRAMS = Path(__file__).resolve().parents[1]
MOST_SAID = 20


class Failure(Exception):
    """Ends the command with this message. The status is 2 for wrong usage."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in text)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def say(text: str) -> None:
    """Warnings and progress, which stay out of the report."""
    print(f"cosched: {printable(text)}", file=sys.stderr, flush=True)


def say_some(lines: Sequence[str]) -> None:
    for line in lines[:MOST_SAID]:
        say(line)
    if len(lines) > MOST_SAID:
        say(f"and {len(lines) - MOST_SAID:,} more")


def publish(report: dict[str, Any], lines: list[str], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"format": 1, **report}, indent=2, allow_nan=False))
    else:
        print("\n".join(map(printable, lines)))


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def main(name: str, arguments: list[str]) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(1_000_000)  # what is read stays to the end, so searching it often is a waste
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        return int(importlib.import_module(f"analysis.{name}").main(arguments) or 0)
    except Failure as failure:
        say(str(failure))
        return failure.status
    except ModuleNotFoundError as error:
        say(f"this needs the Python module {error.name} for {sys.executable}; install it")
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        say("out of memory; give fewer or shorter files")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1
