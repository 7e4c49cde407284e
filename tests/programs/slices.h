/*
 * Times a loop in slices, after a warm-up. The result is a line "slice SECONDS ROUNDS" for each
 * slice, and a line "stall SECONDS" for the longest stall that was noted during them.
 */
#pragma once

#include "timed.h"

#include <err.h>
#include <stdbool.h>

#define MOST_SLICES 64

struct slices {
    double warm_up_s, length_s; /* a slice is of whole rounds, and at least this long */
    int wanted, count;
    bool warm;
    double since_s;
    double seconds[MOST_SLICES];
    long rounds[MOST_SLICES];
};

/* PLAN is WARM_UP,SLICES,LENGTH, with the times in seconds. The warm-up starts now. */
static inline struct slices slices_start(const char *plan)
{
    struct slices slices = {.since_s = now_s()};

    /* NOLINTNEXTLINE(cert-err34-c) */
    if (sscanf(plan, "%lf,%d,%lf", &slices.warm_up_s, &slices.wanted, &slices.length_s) != 3 ||
        slices.wanted < 1 || slices.wanted > MOST_SLICES)
        errx(2, "%s is not WARM_UP,SLICES,LENGTH with 1 to %d slices", plan, MOST_SLICES);
    return slices;
}

/* Counts a round that has ended, and tells whether another is due. The first is never measured. */
static inline bool slices_go_on(struct slices *slices)
{
    double at_s = now_s(), passed_s = at_s - slices->since_s;

    if (slices->warm) {
        slices->rounds[slices->count]++;
        if (passed_s >= slices->length_s) {
            slices->seconds[slices->count++] = passed_s;
            slices->since_s = at_s;
        }
    } else if (passed_s >= slices->warm_up_s) {
        slices->warm = true;
        slices->since_s = at_s;
        longest_s = 0;
    }
    return slices->count < slices->wanted;
}

static inline void slices_print(const struct slices *slices)
{
    for (int i = 0; i < slices->count; i++)
        printf("slice %.6f %ld\n", slices->seconds[i], slices->rounds[i]);
    printf("stall %.6f\n", longest_s);
}
