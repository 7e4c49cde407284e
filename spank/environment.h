/* What a task's environment says of its binding, and what we add to it. */
#pragma once

#include "cosched/wire/messages.h"

#include <slurm/spank.h>
#include <stdbool.h>

/* Whether the task is an MPI launcher, or a program that is told to bind its own threads. */
bool environment_binds_itself(spank_t spank);

/* In the task: preloads the hook, if either needs it. */
void environment_prepare(spank_t spank, bool io_auto, enum wire_advice advice);
