"""training.py mpi|ddp STEPS OBJECTS INTERVAL: a loop that synchronizes in each step.

Rank 0 makes OBJECTS of cyclic garbage in a step, and rank 1 three fifths of that. An INTERVAL other
than 0 sets the full collections by hand, to every so many steps.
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


def main() -> None:
    steps, objects, interval = map(int, sys.argv[2:])
    step = ddp_step() if sys.argv[1] == "ddp" else mpi_step()
    heap = garbage.build(2_000_000)
    if interval:
        gc.set_threshold(*gc.get_threshold()[:2], 1 << 30)
    step()
    start = time.time()
    for number in range(1, steps + 1):
        if objects:
            garbage.make(objects * (5 - 2 * RANK) // 5)
        else:
            heap[:500] = [[] for _ in range(500)]
        step()
        if interval and number % interval == 0:
            gc.collect()
    garbage.tell(start=start, end=time.time())
    step()
    os._exit(0)  # neither freeing the heap nor leaving the group is part of the run


main()
