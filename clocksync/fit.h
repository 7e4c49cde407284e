/* A line through the latest offsets that outliers do not move. */
#pragma once

#include "clocksync/estimate.h"

#define FIT_SAMPLES 16

struct sample {
    int64_t monotonic_ns;
    int64_t offset_ns;
};

/* Starts as all zeros. */
struct fit {
    struct sample samples[FIT_SAMPLES]; /* newest first */
    int count;
};

/*
 * Adds a sample, and updates the estimate once there are enough. Its error then covers the
 * scatter and bias_ns, the most by which all samples together may be wrong.
 */
void fit_add(struct fit *fit, struct sample sample, int64_t bias_ns, struct estimate *estimate);
