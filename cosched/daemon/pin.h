/* Pin=yes: each rank and each busy thread gets a CPU, once. `steps` are all those of the node. */
#pragma once

#include "cosched/daemon/step.h"

/* Gives each task of a new step its home, while Slurm still holds it. */
void pin_tasks(struct step *step, struct step *const *steps, size_t count);

/* Seats the threads that have turned out to want a CPU, until the monotonic deadline. */
void pin_review(struct step *step, struct step *const *steps, size_t count, int64_t deadline_ns);
