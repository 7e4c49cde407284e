/* How the kernel treats the calling thread, whatever the daemon and the library may say. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <unistd.h>

static inline int policy(void)
{
    return sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
}

/* The tests' classes never use SCHED_OTHER. */
static inline const char *level_now(void)
{
    return policy() == SCHED_OTHER ? "plain" : "scheduled";
}

/* Over more than two periods of 200 ms. */
static inline const char *level_over_time(void)
{
    bool always_plain = true, ever_favored = false;

    for (int i = 0; i < 100; i++) {
        always_plain &= policy() == SCHED_OTHER;
        ever_favored |= policy() == SCHED_FIFO;
        usleep(5000);
    }
    return always_plain ? "plain" : ever_favored ? "favored" : "unfavored";
}
