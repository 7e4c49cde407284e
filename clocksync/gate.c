/* Turns an error bound into a yes or no that does not flap. */
#include "clocksync/clocksync.h"

#include "clocksync/estimate.h"

/* How long the error must stay within the limit after a fault: longer if only barely within. */
#define HOLD_NS (5 * SEC)
#define MARGINAL_HOLD_NS (60 * SEC)

bool clocksync_gate_update(struct clocksync_gate *gate, int64_t error_ns, int64_t limit_ns,
                           int64_t monotonic_ns)
{
    bool never_opened = !gate->open && gate->closed_until_ns == 0;

    if (error_ns > limit_ns || error_ns == CLOCKSYNC_UNBOUNDED) {
        gate->open = false;
        if (!never_opened)
            gate->closed_until_ns = monotonic_ns + HOLD_NS;
    } else if (!gate->open) {
        bool marginal = error_ns > limit_ns - limit_ns / 4;
        int64_t further_ns = marginal ? MARGINAL_HOLD_NS - HOLD_NS : 0;

        gate->open = never_opened || monotonic_ns >= gate->closed_until_ns + further_ns;
    }
    return gate->open;
}
