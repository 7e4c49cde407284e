/*
 * The guard is a child that sleeps on a timer which the daemon keeps pushing back: the lease. If it
 * lapses, or the daemon dies, the guard ends the daemon and undoes the journal.
 */
#pragma once

#include "cosched/daemon/journal.h"

struct guard {
    pid_t pid;
    int lease_fd;
    int lifeline_fd; /* whoever may write the journal keeps this open */
    int64_t lease_ns;
};

bool guard_start(struct guard *guard, struct journal *journal, struct problem *problem);

/* Promises to call again by `monotonic_ns`. The lease lapses 300 to 400 ms after that. */
void guard_promise(struct guard *guard, int64_t monotonic_ns);
