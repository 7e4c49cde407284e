/* What one node knows of a step's trial. */
#pragma once

#include <stdint.h>

/* Applications send these, so the numbers are frozen. */
enum wire_counted {
    WIRE_COUNTS_NOTHING,
    WIRE_COUNTS_COLLECTIVES,
    WIRE_COUNTS_CALLS, /* of cosched_progress() */
    WIRE_COUNTS_STEPS  /* of an optimizer */
};

/* Of the kinds of progress that a step makes, the one with the highest rank counts. */
static inline int wire_counted_rank(int64_t counts)
{
    return counts == WIRE_COUNTS_CALLS   ? 3
           : counts == WIRE_COUNTS_STEPS ? 2
                                         : counts == WIRE_COUNTS_COLLECTIVES;
}

/* The notice of a node whose windows do not hold the system's work. */
#define WIRE_SPOILED_TRIAL "windows overflow, so the trial can claim nothing"

struct wire_trial {
    int64_t block_ns; /* 0 if the step has no trial */
    int32_t counts;   /* enum wire_counted */
    int32_t spoiled;
    double sums[6]; /* a struct trial_sums */
};
