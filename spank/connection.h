/*
 * A thread in slurmstepd that deals with the daemon for the step's life: it joins, passes on
 * notices, and rejoins after a crash. It owns every descriptor, since under contain_spank the hooks
 * that follow init_post_opt lose those that they open.
 */
#pragma once

#include "spank/join.h"
#include "spank/notices.h"
#include "spank/pythons.h"
#include "spank/record.h"

#include <semaphore.h>
#include <sys/types.h>

struct connection {
    struct wire_join request;
    pid_t *tasks;
    size_t task_count;
    char node_name[64];
    uint32_t node_count;
    struct notices notices;
    struct record *record; /* NULL for lack of memory */
    struct pythons pythons;
    struct wire_noise noise; /* the last that the daemon has sent, or zeros */

    bool admitted;
    struct join_answer answer;
    struct problem refusal; /* if it is set beforehand, the daemon is not asked */

    int command_fd;
    _Atomic bool leaving;
    int64_t left_ns; /* monotonic; set before `leaving` */
    sem_t answered;
    sem_t ended;
};

/* The connection must last as long as the process. */
bool connection_start(struct connection *connection, struct problem *problem);

/* Both wait, for a bounded time. */
bool connection_join(struct connection *connection, enum wire_blame *blame,
                     struct problem *problem);
void connection_leave(struct connection *connection);
