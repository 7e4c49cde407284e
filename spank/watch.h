/* The line with which a watched step ends. */
#pragma once

#include "cosched/wire/messages.h"

struct ending {
    const struct wire_join *step;
    const struct noise_sums *sums;
    const char *node_name;
    const char *folder; /* of report=, as the user wrote it; or NULL */
    uint32_t node_count;
    int64_t at_ns; /* monotonic */
};

/* For an admitted step's first node. It says nothing of a short step, or of one that was favored.
 */
void watch_conclude(struct ending ending);
