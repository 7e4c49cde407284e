/* When an elastic window opens, and how soon it may close. Times are grid time, in nanoseconds. */
#pragma once

#include "cosched/core/schedule.h"

/* The kernel's reserve is 50 ms of each second. The rest is for late flips and clock slews. */
#define STOCK_FLOOR_NS (53 * NS_PER_MS)

/* What KernelGuard=shrink leaves to the kernel's reserve in each second, and to the windows. */
#define SHRUNK_GUARD_NS (5 * NS_PER_MS)
#define SHRUNK_WINDOW_NS (8 * NS_PER_MS)

/* Work that sleeps for no longer than this is taken to be waiting for a reply. */
#define ELASTIC_LINGER_NS (2300 * NS_PER_US)

/* Long work is held back for no longer than this, even where StarvationLimit would allow it. */
#define ELASTIC_LATEST_NS (10 * NS_PER_S)

/* Surveys come once a second, and a wait for a window after a nap may not have been counted. */
#define UNSEEN_LATENESS_NS (2 * NS_PER_S)

/* Work that would come so close to its limit is not held back for another span. */
#define ELASTIC_MARGIN_NS (20 * NS_PER_MS)

/*
 * A fixed window of a long period can last for seconds. The kernel's reserve wants its share of
 * each, so an elastic one opens again where the other seconds' windows do.
 */
struct opening {
    int64_t start_ns;
    int64_t least_ns; /* its length, however little work there is */
    int64_t next_ns;  /* the next opening, or else the end of the fixed window */
};

/* The last opening by that time in a window. The windows of a second add up to `floor_ns`. */
struct opening elastic_opening(const struct schedule *schedule, int64_t floor_ns, int64_t grid_ns);

/* How long the window stays open for work that can wait for the next. */
int64_t elastic_held_length(const struct opening *opening);

/* The first opening after that time, wherever it lies. */
int64_t elastic_next_opening(const struct schedule *schedule, int64_t floor_ns, int64_t grid_ns);
