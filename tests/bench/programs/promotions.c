/* promotions SECONDS: spins, and prints each CLOCK_REALTIME at which it finds itself promoted. */
#include "stopwatch.h"

#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int64_t end_ns =
        now_ns(CLOCK_MONOTONIC) + (argc > 1 ? strtol(argv[1], NULL, 10) : 0) * NS_PER_S;
    bool was_idle = false;

    while (now_ns(CLOCK_MONOTONIC) < end_ns) {
        bool idle = sched_getscheduler(0) == SCHED_IDLE;
        if (was_idle && !idle)
            printf("%" PRId64 "\n", now_ns(CLOCK_REALTIME));
        was_idle = idle;
    }
    return 0;
}
