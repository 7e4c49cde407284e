"""Reduces through mpi4py until every rank has been both favored and in the window."""

import os
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
unseen = {os.SCHED_FIFO, os.SCHED_IDLE}
deadline = time.monotonic() + 10
while world.allreduce(len(unseen)) and not world.allreduce(time.monotonic() > deadline):
    unseen.discard(os.sched_getscheduler(0) & ~os.SCHED_RESET_ON_FORK)
following = world.allreduce(int(not unseen))
if world.rank == 0:
    print(f"{following} of {world.size} ranks follow")
