"""The output of the programs that time their rounds with tests/programs/slices.h."""

from __future__ import annotations

import re
from typing import NamedTuple

from lab.errors import LabError


class Slices(NamedTuple):
    seconds: list[float]
    rounds: list[int]
    longest_stall_s: float

    @classmethod
    def parse(cls, output: str) -> Slices:
        slices = re.findall(r"slice ([\d.]+) (\d+)", output)
        stall = re.search(r"stall ([\d.]+)", output)
        if not slices or not stall:
            raise LabError(f"the job has printed no slices:\n{output[-2000:]}")
        return cls([float(s) for s, _ in slices], [int(n) for _, n in slices], float(stall[1]))
