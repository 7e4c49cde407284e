/* What one node knows of a step's trial. */
#pragma once

#include <stdint.h>

/* The notice of a node whose windows do not hold the system's work. */
#define WIRE_SPOILED_TRIAL "windows overflow, so the trial can claim nothing"

struct wire_trial {
    int64_t block_ns; /* 0 if the step has no trial */
    int32_t counts;   /* enum wire_counted */
    int32_t spoiled;
    double sums[6]; /* a struct trial_sums */
};
