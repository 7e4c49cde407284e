/*
 * Each rank sleeps until 0.2 s into a second of the wall clock, which is given, and then detaches
 * and attaches. It prints how many nanoseconds after that moment it was done, or fails.
 */
#include "stopwatch.h"

#include <cosched.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int64_t start_ns = strtoll(argv[argc - 1], NULL, 10) * NS_PER_S + 200 * NS_PER_MS;

    if (now_ns(CLOCK_REALTIME) > start_ns)
        return 2;
    sleep_until(start_ns);
    if (cosched_detach() < 0 || cosched_attach() < 0)
        return 1;
    int64_t done_ns = now_ns(CLOCK_REALTIME);
    sleep_until(start_ns + 2 * NS_PER_S); /* lest its exit get in the others' way */
    printf("%lld\n", (long long)(done_ns - start_ns));
    return cosched_state() != COSCHED_ATTACHED;
}
