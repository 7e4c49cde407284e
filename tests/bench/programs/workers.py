"""A pool of processes, or PyTorch's data loader. Prints its seconds and its longest stall."""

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


def main() -> None:
    times = [time.monotonic() for _ in {"pool": pool, "loader": loader}[sys.argv[1]]()]
    print(times[-1] - times[0], max(after - before for before, after in zip(times, times[1:])))


if __name__ == "__main__":
    main()
