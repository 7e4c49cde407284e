from collections.abc import Callable


def _profiled(step: Callable) -> Callable:
    def wrapper(self: "Optimizer") -> None:
        step(self)
        self._optimizer_step_code()

    wrapper.hooked = True
    return wrapper


class Optimizer:
    def __init__(self, parameters: list, defaults: object) -> None:
        if not hasattr(type(self).step, "hooked"):
            type(self).step = _profiled(type(self).step)

    def _optimizer_step_code(self) -> None:
        pass
