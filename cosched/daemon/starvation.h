/*
 * Finding system tasks whose work does not fit into the windows. One that catches up goes to sleep,
 * so the mark of a starved task is that it stays awake, and waits more than it runs.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define STARVATION_MAX_SUSPECTS 32

struct suspect {
    pid_t tid;
    char name[32];
    int cpu;
    int64_t awake_ns;
    bool starved; /* and it counts as such until it sleeps, though it may have more CPU by then */

    /* When it was found. */
    int64_t found_ns;
    int64_t sleeps;
    int64_t deficit_ns; /* all its time waiting, less its time running */
};

struct starvation {
    size_t count;
    struct suspect suspects[STARVATION_MAX_SUSPECTS];
};

enum starvation_effort {
    STARVATION_REST,
    STARVATION_FOLLOW, /* the suspects that there are */
    STARVATION_SEARCH, /* for more, too */
};

/* For the clerk. Returns true if the daemon should hear the result. */
bool starvation_review(struct starvation *starvation, const cpu_set_t *cpus,
                       enum starvation_effort effort);
