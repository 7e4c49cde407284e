"""torchrun --standalone [--no_python] PROGRAM..., with one worker."""

import importlib
import os
import sys

from torch.distributed.elastic.multiprocessing.api import SubprocessHandler

importlib.import_module("uuid")  # PyTorch's, too, imports more before it starts a worker

words = sys.argv[3:] if sys.argv[2] == "--no_python" else [sys.executable, "-u", *sys.argv[2:]]
sys.exit(SubprocessHandler()._popen(tuple(words), dict(os.environ)).wait())
