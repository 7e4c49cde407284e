/* Judges what chronyd says, round after round. No I/O. */
#pragma once

#include "clocksync/chrony_message.h"
#include "clocksync/finding.h"

/* Starts as all zeros. */
struct chrony_history {
    int64_t monotonic_ns; /* of the last round that showed a source, or 0 */
    int64_t offset_ns;    /* in that round */
    int64_t hop_ns;       /* of the last reply that chronyd accepted from that source, or 0 */
};

void chrony_judge(struct chrony_history *history, const struct chrony_status *status,
                  int64_t monotonic_ns, struct finding *finding);
