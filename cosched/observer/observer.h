/*
 * Reading what the kernel's programs have recorded. All of it is mapped memory, so the reader needs
 * no privilege, never waits, and never causes a program to be skipped.
 */
#pragma once

#include "cosched/observer/shared.h"

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define OBSERVER_MAPS 4 /* node, tasks, events and stalls */

/* All zeros while it is closed. */
struct observer {
    struct observed_node *node;
    struct observed_task *tasks;
    struct observed_stalls *stalls; /* by CPU */
    int cpu_count;
    int64_t tick_ns;
    cpu_set_t tickless; /* where nothing tells that a task has turned busy */

    int node_fd, tasks_fd, stalls_fd;
    int events_fd; /* readable when observer_next() has an event */
    int loadavg_fd;
    unsigned long *consumed;
    const unsigned long *produced;
};

/* Takes the descriptors, and makes this process the reader. Sets errno on failure. */
bool observer_open(struct observer *observer, const int maps[OBSERVER_MAPS]);
void observer_close(struct observer *observer);

bool observer_next(struct observer *observer, struct observer_event *event);

/* Takes a CPU's stalls, the oldest first, and returns how many. */
size_t observer_take_stalls(struct observer *observer, int cpu,
                            struct observed_stall stalls[OBSERVER_STALLS]);

/* NULL for the ref 0. */
static inline struct observed_task *observer_task(const struct observer *observer, unsigned ref)
{
    return ref && ref <= OBSERVER_TASKS ? &observer->tasks[ref - 1] : NULL;
}

/*
 * The ref of a thread's record, which is made if need be. Otherwise 0, with ESRCH if there is no
 * such thread, ENOSPC if there is no room, and EAGAIN if the kernel has skipped our question.
 */
unsigned observer_meet(const struct observer *observer, pid_t tid);

/* Likewise 0, with ESRCH or EAGAIN. */
pid_t observer_id_of(const struct observer *observer, pid_t tid);

/* Of a task that was born a moment ago, and may never have run. 0 if it is not to be found. */
pid_t observer_tid_of_newborn(const struct observer *observer, pid_t id);

/* Tasks and events that have found no room, in the table, the ring, or a CPU's queue or log. */
int64_t observer_count_overflows(const struct observer *observer);

/* What it has run and waited in the shortest time up to `now_ns` that is a stretch long, if any. */
struct observed_times observer_lately(const struct observed_task *task, int64_t now_ns);
