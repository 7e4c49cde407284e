"""timed_training.py SECONDS: the DDP loop of training.py, which logs its steps as grains.c does."""

from __future__ import annotations

import importlib
import os
import sys
import time
from pathlib import Path

STEPS_A_CHECK = 20

torch, training = map(importlib.import_module, ("torch", "training"))
step = training.ddp_step()
step()
if training.RANK == 0:
    Path("begun").touch()
ends, is_over = [time.time()], torch.zeros(1)
while not is_over:
    for _ in range(STEPS_A_CHECK):
        step()
        ends.append(time.time())
    is_over += ends[-1] > ends[0] + float(sys.argv[1])
    torch.distributed.all_reduce(is_over)
if training.RANK == 0:
    Path("progress").write_text("".join(f"{end:.6f}\n" for end in ends))
step()
os._exit(0)
