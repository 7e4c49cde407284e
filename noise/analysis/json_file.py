"""Loads a stored JSON object, whose values may be anything, and checks them one by one."""

from __future__ import annotations

import json
from typing import Any

LARGEST = 1 << 63


def parse(content: bytes) -> dict[str, Any]:
    """Raises ValueError, unless it is an object of the one format that there is."""
    try:
        data = json.loads(content)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON, at line {error.lineno}: {error.msg}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(data, dict):
        raise ValueError("it is not a JSON object")
    if (version := number(data, "format")) != 1:
        raise ValueError(f"its format is {version}, which needs a later release of cosched")
    return data


def _show(value: Any) -> str:
    return (
        f"a {type(value).__name__}" if isinstance(value, (list, dict)) else json.dumps(value)[:40]
    )


def amount(data: Any, key: str) -> int:
    """A sum below 0 counts as 0, so that no share is negative."""
    if type(value := data[key]) is int and 0 <= value <= LARGEST:
        return value  # as nearly all are, of the millions in a large step or a site's month
    return max(0, number(data, key, -LARGEST))


def real(data: Any, key: str, least: float, most: float) -> float:
    if type(value := data[key]) not in (int, float) or not least <= value <= most:
        raise ValueError(f"its {key!r} is {_show(value)}, which is no number in range")
    return float(value)


def number(data: Any, key: str, least: int = 0, most: int = LARGEST) -> int:
    real(data, key, least, most)
    return int(data[key])


def text(data: Any, key: str) -> str:
    """A null stands for no text."""
    if (value := data[key]) is not None and not isinstance(value, str):
        raise ValueError(f"its {key!r} is {_show(value)}, which is no text")
    return value or ""


def explain(error: Exception) -> str:
    """For one of FAULTS."""
    if isinstance(error, KeyError):
        return f"it lacks the field {error}"
    return str(error) if isinstance(error, ValueError) else "a field has the wrong type"


FAULTS = (AttributeError, KeyError, TypeError, ValueError)  # of reading what parse() has given
