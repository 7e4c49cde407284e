"""Hooks the step of PyTorch's optimizers, if and when the program imports them."""

from __future__ import annotations

import os
import sys

import cosched_steps

TYPE_CHECKING = False  # every Python of the step imports this file, and most need no typing
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
LIBRARY = os.path.normpath(os.path.join(HERE, "../../../libcosched.so.1"))
OWN_PATH = "COSCHED_OWN_PYTHONPATH"  # see spank/unasked.h


class Counter:
    def __init__(self) -> None:
        self._iterations = cosched_steps.Iterations()
        self._count: Callable[[], object] | None = None
        self._has_failed = False
        self._is_compiling: Callable[[], bool] = lambda: False

    def heed_compiler(self, is_compiling: Callable[[], bool]) -> None:
        self._is_compiling = is_compiling

    def hook(self, base: Any) -> None:
        """Stands in for the empty method that PyTorch calls after each step, for its profiler.

        PyTorch 1 has no other hook. And cloudpickle would send the list of PyTorch 2's global hooks
        along with a program's own optimizer, to a process that cannot import this module.
        """
        original, counter = base._optimizer_step_code, self

        def _optimizer_step_code(self: object) -> None:  # the profiler looks for "self"
            original(self)
            if not counter._is_compiling():
                counter._after_step(self)

        base._optimizer_step_code = _optimizer_step_code

    def _after_step(self, optimizer: object) -> None:
        if self._has_failed:
            return
        try:
            if not self._count:
                import ctypes

                self._count = ctypes.CDLL(LIBRARY).cosched_count_step
            is_nested = cosched_steps.is_nested(sys._getframe(2))
            if not is_nested and self._iterations.ends_with(optimizer):
                self._count()
        except (ImportError, OSError, AttributeError, TypeError):
            self._has_failed = True


def hand_on_to_workers(handler: Any) -> None:
    """Has torchrun give this folder to those of its workers that will take it out again."""
    original = handler._popen

    def _popen(self: object, args: Any, env: Any, *more: object, **named: object) -> object:
        program = list(args[:3])
        if program[:2] == [sys.executable, "-u"] and program[2:] and is_program(program[2]):
            own = env.get("PYTHONPATH")
            env = {
                **env,
                "PYTHONPATH": f"{HERE}:{own}" if own else HERE,
                OWN_PATH: "" if own is None else f"PYTHONPATH={own}",
            }
        return original(self, args, env, *more, **named)

    def is_program(word: object) -> bool:
        return word == "-m" or not str(word).startswith("-")

    handler._popen = _popen


class Watcher:
    """A finder that finds nothing. At each import it looks at what the earlier ones have defined.

    So the import of PyTorch, its loaders and its tracebacks are as they would be.
    """

    def __init__(self, awaited: dict[tuple[str, str], Callable[[Any], None]]) -> None:
        self._awaited = awaited

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if "torch" not in sys.modules:
            return
        for module, attribute in list(self._awaited):
            try:
                if module in sys.modules and attribute in vars(sys.modules[module]):
                    self._awaited.pop((module, attribute))(vars(sys.modules[module])[attribute])
            except (AttributeError, KeyError, TypeError):
                pass  # another PyTorch than we know, or another thread was first


def withdraw() -> bool:
    """In a trial that the user has not asked for, gives the program its own PYTHONPATH back."""
    own = os.environ.pop(OWN_PATH, None)
    if own:
        os.environ["PYTHONPATH"] = own.partition("=")[2]
    elif own is not None:
        del os.environ["PYTHONPATH"]
    return own is not None


def begin() -> None:
    counter = Counter()
    awaited: dict[tuple[str, str], Callable[[Any], None]] = {
        ("torch._utils", "is_compiling"): counter.heed_compiler,
        ("torch.compiler", "is_compiling"): counter.heed_compiler,  # replaces that from 2.3 on
        ("torch.optim.optimizer", "Optimizer"): counter.hook,
    }
    if withdraw():
        launcher = "torch.distributed.elastic.multiprocessing.api"
        awaited[launcher, "SubprocessHandler"] = hand_on_to_workers
    sys.meta_path.insert(0, Watcher(awaited))
