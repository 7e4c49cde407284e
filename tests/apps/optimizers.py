"""optimizers.py WAY...: trains for 12 iterations in each way, and ends each with a "|"."""

import copy
import importlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator

import torch

ITERATIONS = 12
Way = Iterator[None]


def weights() -> list:
    return [torch.zeros(2, requires_grad=True)]


def sgd() -> torch.optim.SGD:
    return torch.optim.SGD(weights(), 0.1)


class Twice(torch.optim.Optimizer):
    def __init__(self) -> None:
        super().__init__(weights(), {})
        self.inner = sgd()

    def step(self) -> None:
        self.inner.step()
        self.inner.step()


class Derived(torch.optim.SGD):
    def step(self) -> None:
        super().step()


def repeat(*steps: Callable[[], object]) -> Way:
    while True:
        for step in steps:
            step()
        yield


def one() -> Way:
    return repeat(sgd().step)


def two() -> Way:
    return repeat(sgd().step, sgd().step)


def second_now_and_then() -> Way:
    critic, generator = sgd(), sgd()
    for iteration in range(ITERATIONS):
        critic.step()
        if iteration % 3 == 0:
            generator.step()
        yield


def second_several_times() -> Way:
    return repeat(sgd().step, *5 * [sgd().step])


def wrapped() -> Way:
    return repeat(Twice().step)


def derived() -> Way:
    sgd()  # PyTorch now hooks the steps of both classes
    return repeat(Derived(weights(), 0.1).step)


def fresh() -> Way:
    return repeat(lambda: sgd().step())


def pickled() -> Way:
    optimizer = sgd()
    while True:
        optimizer.step()
        assert b"cosched" not in pickle.dumps(copy.deepcopy(optimizer))
        yield


def replaced() -> Way:
    first = sgd()
    first.step()
    yield
    yield from repeat(sgd().step)


def with_gradients() -> tuple[torch.optim.SGD, object]:
    (weight,) = weights()
    weight.grad = torch.ones(2)
    return torch.optim.SGD([weight], 0.1), weight


def compiled_model() -> Way:
    optimizer, weight = with_gradients()
    model = torch.compile(lambda: (weight * weight).sum(), backend="eager", fullgraph=True)
    return repeat(lambda: model().backward(), optimizer.step)


def compiled_step() -> Way:
    """Ends by telling how many graphs, breaks and compilations there were."""
    optimizer, weight = with_gradients()
    step = torch.compile(lambda: optimizer.step(), backend="eager")
    for _ in range(ITERATIONS - 1):
        step()
        yield
    counters = importlib.import_module("torch._dynamo.utils").counters
    print(dict(counters["stats"]), sum(counters["graph_break"].values()), weight, flush=True)
    yield


for name in sys.argv[1:]:
    way = globals()[name]()
    for _ in range(ITERATIONS):
        next(way)
        os.write(1, b"|")
    del way
    importlib.import_module("gc").collect()
    os.write(1, b"\n")
