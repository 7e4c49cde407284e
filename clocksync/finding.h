/* What a source has to say. A source that learns nothing new leaves the estimate to age. */
#pragma once

#include "clocksync/estimate.h"

struct finding {
    struct estimate estimate;
    char reference[48];
    const char *trouble;  /* static, or NULL */
    const char *weakness; /* likewise; see struct clocksync_description */
    int64_t peak_error_ns;
    bool final; /* the trouble is no part of starting up, so waiting is of no use */
};

static inline void finding_fail(struct finding *finding, const char *trouble)
{
    finding->trouble = trouble;
    finding->final = true;
}
