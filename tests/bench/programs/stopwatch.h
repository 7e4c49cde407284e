/* Timing for the benchmarks' programs. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

static inline int64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static inline int64_t time_ns(void (*action)(void))
{
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);

    action();
    return now_ns(CLOCK_MONOTONIC) - start_ns;
}

static inline void sleep_until(int64_t realtime_ns)
{
    struct timespec until = {realtime_ns / NS_PER_S, realtime_ns % NS_PER_S};

    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL);
}

static inline int64_t next_second_ns(void)
{
    return (now_ns(CLOCK_REALTIME) / NS_PER_S + 1) * NS_PER_S;
}

static inline void spin(clockid_t clock, int64_t duration_ns)
{
    for (int64_t end_ns = now_ns(clock) + duration_ns; now_ns(clock) < end_ns;)
        continue;
}
