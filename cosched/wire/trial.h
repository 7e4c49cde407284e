/* What one node knows of a step's trial. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Applications send these, so the numbers are frozen. */
enum wire_counted {
    WIRE_COUNTS_NOTHING,
    WIRE_COUNTS_COLLECTIVES,
    WIRE_COUNTS_CALLS, /* of cosched_progress() */
    WIRE_COUNTS_STEPS  /* of an optimizer */
};

/* A message of progress has its kind below this bit, and above it its further units, if any. */
#define WIRE_FURTHER_UNITS_SHIFT 32

/* Of the kinds of progress that a step makes, the one with the highest rank counts. */
static inline int wire_counted_rank(int64_t counts)
{
    return counts == WIRE_COUNTS_CALLS   ? 3
           : counts == WIRE_COUNTS_STEPS ? 2
                                         : counts == WIRE_COUNTS_COLLECTIVES;
}

/* How the node has kept to the trial. */
struct wire_conduct {
    int32_t blocks;     /* with the class, that have ended */
    int32_t aside;      /* of those: the class has paused the step, so they count */
    int32_t lost;       /* of those: something else has spoiled their pair */
    int32_t overflowed; /* too many windows have */
    char cause[16];     /* of the last block that was aside or lost */
};

struct wire_trial {
    int64_t block_ns;  /* of the first blocks; 0 if the step has no trial */
    int64_t origin_ns; /* of the blocks. A step may join with 0, for the present */
    int32_t counts;    /* enum wire_counted */
    struct wire_conduct conduct;
    int64_t pairs[165]; /* a struct trial_pairs */
};

/* The figure would then be that of a class which the node has hardly had. */
static inline bool wire_was_mostly_aside(const struct wire_conduct *conduct)
{
    return 2 * (int64_t)conduct->aside > (int64_t)conduct->blocks - conduct->lost;
}
