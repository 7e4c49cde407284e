/* Whose the tasks on the steps' CPUs are, where they are of no step of ours. */
#pragma once

#include "cosched/daemon/observe/facts.h"

/* The observer would learn whose threads those of slurmstepd are only when they next run. */
void strangers_meet_parent(struct facts *facts, const struct step *step);

/* Sets the queued tasks' `job_id` and `late_ns`. Only a survey reads /proc for them. */
void strangers_review(struct facts *facts);
