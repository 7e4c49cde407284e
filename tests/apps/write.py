"""Each rank writes a letter through MPI-IO. Python opens MPI with local scope."""

import time

from mpi4py import MPI

rank = MPI.COMM_WORLD.rank
file = MPI.File.Open(MPI.COMM_WORLD, "data", MPI.MODE_CREATE | MPI.MODE_WRONLY)
time.sleep(0.1)  # so that the write has to detach by itself
file.Write_at(rank, bytes([ord("a") + rank]))
file.Close()
