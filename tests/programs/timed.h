/* For programs that do a fixed amount of work, and print its seconds and its longest stall. */
#pragma once

#include <stdio.h>
#include <time.h>

#define DEADLINE_S 60

static double longest_s;

static inline double read_s(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double now_s(void)
{
    return read_s(CLOCK_MONOTONIC);
}

/* Takes that much CPU time, however long it has to wait for it. */
static inline void work(double seconds)
{
    for (double end_s = read_s(CLOCK_THREAD_CPUTIME_ID) + seconds;
         read_s(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        for (volatile int i = 0; i < 5000; i++)
            continue;
}

static inline void note_stall(double since_s)
{
    double stall_s = now_s() - since_s;

    longest_s = stall_s > longest_s ? stall_s : longest_s;
}

static inline void report(double start_s)
{
    printf("%.6f %.6f\n", now_s() - start_s, longest_s);
}
