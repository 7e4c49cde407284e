"""Interleaves settings, so that a change in the machine's own state falls on all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

Setting = TypeVar("Setting")
Sample = TypeVar("Sample")


def take_turns(
    settings: Sequence[Setting], rounds: int, run: Callable[[Setting, int], Sample]
) -> list[list[Sample]]:
    """Each setting's samples, by round. RUN gets the round's number, and the order rotates."""
    samples: list[list[Sample]] = [[] for _ in settings]
    for number in range(1, rounds + 1):
        for place in range(len(settings)):
            index = (number - 1 + place) % len(settings)
            samples[index].append(run(settings[index], number))
    return samples
