"""As much of PyTorch as the hook on its optimizers meets, in the same modules."""

from torch import compiler, optim

__all__ = ["compiler", "optim", "zeros"]


def zeros(size: int, requires_grad: bool) -> list[int]:
    return size * [0]
