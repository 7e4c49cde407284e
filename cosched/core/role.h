/*
 * Real-time threads of one priority do not share a CPU: the first to spin keeps it. So a mostly
 * sleeping helper stands one rung above the busy threads, and each busy thread needs a CPU to
 * itself.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROLE_BUSY_PERCENT 60

enum role {
    ROLE_HELPER,
    ROLE_BUSY
};

/* Whether running for `ran_ns` out of `elapsed_ns` makes a thread busy. */
bool role_ran_busy(int64_t ran_ns, int64_t elapsed_ns);

/* A busy thread that ran little but is runnable was kept waiting, and is still busy. */
enum role role_next(enum role role, int64_t ran_ns, int64_t elapsed_ns, bool runnable);

/*
 * Seats each busy thread, given by its affinity, on a CPU of its own, and sets `crowded` to the
 * CPUs of those that find none. Reorders `threads`. Exact for masks that nest or are disjoint, as
 * bindings to threads, cores and sockets do; others may be called crowded when they are not.
 */
void role_find_crowding(const cpu_set_t **threads, size_t count, cpu_set_t *crowded);
