/*
 * A thread in slurmstepd that deals with the daemon for the step's life: it joins, passes on
 * notices, and rejoins after a crash. It owns every descriptor, since under contain_spank the hooks
 * that follow init_post_opt lose those that they open.
 */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/wire/messages.h"
#include "spank/record.h"

#include <semaphore.h>
#include <sys/types.h>

struct liaison {
    struct wire_join request; /* but for the CPUs and cgroups, which come from the tasks */
    pid_t *tasks;
    size_t task_count;
    char node_name[64];
    struct record *record; /* for report=, or NULL */

    bool admitted;
    struct wire_word verdict;
    struct problem refusal;

    int command_fd;
    _Atomic bool leaving;
    sem_t answered;
    sem_t ended;
};

/* The liaison must last as long as the process. */
bool liaison_start(struct liaison *liaison, struct problem *problem);

/* Both wait, for a bounded time. */
bool liaison_join(struct liaison *liaison, enum wire_blame *blame, struct problem *problem);
void liaison_leave(struct liaison *liaison);
