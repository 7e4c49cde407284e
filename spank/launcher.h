#pragma once

#include <slurm/spank.h>
#include <stdbool.h>

/* Whether the step's program is one that starts the ranks of an MPI job. */
bool launcher_runs_in(spank_t spank);
