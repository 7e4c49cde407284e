/*
 * On cgroup version 2 a step's weight ranks it only within its job, and a service competes with the
 * scope that holds all of Slurm's jobs. So that yields too, while nothing else in it could suffer.
 */
#pragma once

#include "cosched/journal/journal.h"

struct scope {
    int watch_fd; /* readable when a job or a step has come; -1 until there is a scope */
    char root[CGROUP_PATH_SIZE];
};

/* After the steps' own weights have been tended, and when that descriptor is readable. */
void scope_tend(struct scope *scope, struct journal *journal);
