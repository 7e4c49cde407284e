/*
 * Names a step's program for its record. The looks have a thread of their own, which nothing waits
 * for, since a process that is stuck in a file system can hold one up.
 */
#pragma once

#include "cosched/linux/workload.h"

#include <pthread.h>
#include <slurm/spank.h>

struct naming {
    char launched[WORKLOAD_NAME_SIZE]; /* by the step's command line */
    struct workload workload;          /* the thread's own */
    pthread_mutex_t lock;              /* of the rest */
    char seen[WORKLOAD_NAME_SIZE];
    bool mostly_works, has_ended;
};

/* It must start as all zeros, and last as long as the process. */
void naming_prepare(struct naming *naming, spank_t spank, bool is_batch);

/* Without a thread, the name stays that of the command line. */
void naming_start(struct naming *naming, pid_t injector);

/* Returns whether some process was at work for most of the time. */
bool naming_end(struct naming *naming, char name[WORKLOAD_NAME_SIZE]);
