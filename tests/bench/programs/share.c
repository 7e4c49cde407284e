/* share CPU SECONDS: spins on that CPU, and prints the nanoseconds that it got in each second. */
#include "stopwatch.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    /* The clock starts first, since the move to the CPU may already have to wait. */
    int64_t start_ns = now_ns(CLOCK_MONOTONIC), used_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    cpu_set_t one = {0};

    alarm(60);
    if (argc != 3)
        return 2;
    CPU_SET(strtol(argv[1], NULL, 10), &one);
    if (sched_setaffinity(0, sizeof(one), &one) < 0)
        return 1;
    for (long second = 1; second <= strtol(argv[2], NULL, 10); second++) {
        int64_t before_ns = used_ns;

        while (now_ns(CLOCK_MONOTONIC) < start_ns + second * NS_PER_S)
            continue;
        used_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        printf("%" PRId64 "\n", used_ns - before_ns);
    }
    return 0;
}
