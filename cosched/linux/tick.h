/* The kernel's timer tick. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tick {
    int64_t period_ns;
    int64_t phase_ns; /* how long after a multiple of the period it falls */
};

/* On the system clock less that offset. It spins for some ticks, and needs no privilege. */
struct tick tick_measure(int64_t offset_ns);

/* From the nearest multiple of the period, so it may be negative. */
int64_t tick_distance(int64_t ns, int64_t period_ns);

/* Whether each CPU has its tick at another moment. */
bool tick_is_skewed(void);
