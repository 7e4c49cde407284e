/* Whether the calling thread follows a schedule from SCHED_FIFO to SCHED_IDLE and back. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#define PATIENCE_S 10
#define CONVINCING_FLIPS 3

/* Call it often. It is true once the thread has flipped a few times with no pause between. */
static inline bool follows_schedule(void)
{
    static _Thread_local int previous = SCHED_OTHER, flips;
    int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;

    if (policy == SCHED_OTHER)
        flips = 0;
    else if (previous != SCHED_OTHER && policy != previous)
        flips++;
    previous = policy;
    return flips >= CONVINCING_FLIPS;
}
