"""training.py mpi|ddp STEPS OBJECTS INTERVAL [MINE THEIRS]: a loop that synchronizes in each step.

Rank 0 makes OBJECTS of cyclic garbage in a step, and rank 1 three fifths of that. An INTERVAL other
than 0 sets the full collections by hand, to every so many steps. With the names of two pipes,
the loop takes turns with another, and tells how long each of its own turns took.
"""

from __future__ import annotations

import gc
import importlib
import os
import sys
import time
from collections.abc import Callable

garbage = importlib.import_module("garbage")
RANK = int(os.environ["SLURM_PROCID"])
STEPS_A_TURN = 10


def mpi_step() -> Callable[[], None]:
    world = importlib.import_module("mpi4py.MPI").COMM_WORLD

    def step() -> None:
        world.allreduce(sum(n * n for n in range(100_000)))

    return step


def ddp_step() -> Callable[[], None]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "eth0"
    place = f"tcp://n1:{20000 + int(os.environ['SLURM_JOB_ID'])}"
    torch.distributed.init_process_group("gloo", place, rank=RANK, world_size=2)
    layers = (torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer, batch = torch.optim.SGD(model.parameters(), 0.01), torch.rand(256, 64)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return step


class Turns:
    """The loop whose pipe has the lesser name begins."""

    def __init__(self, mine: str, theirs: str) -> None:
        self.mine, self.theirs = (os.open(f"{name}.{RANK}", os.O_RDWR) for name in (mine, theirs))
        self.seconds: list[float] = []
        if mine > theirs:
            os.read(self.mine, 1)
        self.since = time.monotonic()

    def hand_over(self, comes_again: bool) -> None:
        self.seconds.append(time.monotonic() - self.since)
        os.write(self.theirs, b".")
        if comes_again:
            os.read(self.mine, 1)
        self.since = time.monotonic()


def main() -> None:
    steps, objects, interval = map(int, sys.argv[2:5])
    step = ddp_step() if sys.argv[1] == "ddp" else mpi_step()
    heap = garbage.build(2_000_000)
    if interval:
        gc.set_threshold(*gc.get_threshold()[:2], 1 << 30)
    step()
    turns = Turns(*sys.argv[5:]) if sys.argv[5:] else None
    start = time.time()
    for number in range(1, steps + 1):
        if objects:
            garbage.make(objects * (5 - 2 * RANK) // 5)
        else:
            heap[:500] = [[] for _ in range(500)]
        step()
        if interval and number % interval == 0:
            gc.collect()
        if turns and number % STEPS_A_TURN == 0:
            turns.hand_over(comes_again=number < steps)
    garbage.tell(start=start, end=time.time(), turns=turns and turns.seconds)
    step()
    os._exit(0)  # neither freeing the heap nor leaving the group is part of the run


if __name__ == "__main__":
    main()
