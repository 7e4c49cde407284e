"""Which steps of a program's optimizers are iterations of its training."""

from __future__ import annotations

from _weakref import ref

TYPE_CHECKING = False  # every Python of the step imports this file, and most need no typing
if TYPE_CHECKING:
    from types import FrameType

STEPS_TO_TAKE_OVER = 10


def is_nested(step: FrameType) -> bool:
    """Whether another step has called this one. PyTorch runs all of them through one function."""
    caller = step.f_back
    while caller and caller.f_code is not step.f_code:
        caller = caller.f_back
    return caller is not None


class Iterations:
    """Follows one optimizer: the first to step, until it is gone or another goes on without it."""

    def __init__(self) -> None:
        self._followed: ref[object] | None = None
        self._steps_since: dict[int, int] = {}

    def ends_with(self, optimizer: object) -> bool:
        followed = self._followed() if self._followed else None
        if followed is not None and followed is not optimizer:
            steps = self._steps_since[id(optimizer)] = self._steps_since.get(id(optimizer), 0) + 1
            if steps < STEPS_TO_TAKE_OVER:
                return False
        self._followed = ref(optimizer)
        self._steps_since.clear()
        return True
