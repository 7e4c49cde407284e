"""A pool, PyTorch's loader, or a worker of torchrun. Prints its seconds and its longest stall."""

from __future__ import annotations

import importlib
import multiprocessing
import sys
import time
from collections.abc import Iterator


def count(size: int) -> int:
    return sum(number * number for number in range(size))


def pool() -> Iterator[object]:
    with multiprocessing.Pool(2) as workers:
        yield from workers.imap(count, [100_000] * 600)


def loader() -> Iterator[object]:
    torch = importlib.import_module("torch")
    data = torch.utils.data.TensorDataset(torch.rand(16384, 256))
    model = torch.nn.Linear(256, 256)
    for _ in range(3):
        for (batch,) in torch.utils.data.DataLoader(data, batch_size=64, num_workers=2):
            yield model(batch).sum().backward()


def training() -> Iterator[object]:
    torch = importlib.import_module("torch")
    torch.distributed.init_process_group("gloo")
    layers = (torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 64))
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer, batch = torch.optim.SGD(model.parameters(), 0.01), torch.rand(256, 64)
    for _ in range(600):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        yield optimizer.step()


def main() -> None:
    work = {"pool": pool, "loader": loader, "training": training}[sys.argv[1]]
    times = [time.monotonic() for _ in work()]
    longest = max(after - before for before, after in zip(times, times[1:]))
    sys.stdout.write(f"{times[-1] - times[0]} {longest}\n")  # at once, as two workers share it


if __name__ == "__main__":
    main()
