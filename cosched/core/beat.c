#include "cosched/core/beat.h"

#include <stdbool.h>
#include <stdlib.h>

#define BURST_NS NS_PER_MS
#define LONGEST_DELAY_NS (16 * NS_PER_MS)
#define DELAYS_TO_HOLD 5

static enum beat_finding judge(struct beat *beat, int64_t cycle_ns, int64_t waited_ns)
{
    /* In a window, or on an idle CPU, the task has not had its delay. */
    if (waited_ns < beat->delay_ns * 3 / 4)
        return BEAT_UNKNOWN;
    bool slips = llabs(cycle_ns - beat->cycle_ns) >= beat->delay_ns / 4;
    if (!slips && ++beat->unmoved < DELAYS_TO_HOLD)
        return BEAT_UNKNOWN;
    *beat = (struct beat){0};
    return slips ? BEAT_SLIPS : BEAT_HOLDS;
}

enum beat_finding beat_note_request(struct beat *beat, int64_t at_ns, int64_t waited_ns)
{
    struct beat before = *beat;
    int64_t cycle_ns = at_ns - before.first_ns;

    beat->last_ns = at_ns;
    if (at_ns - before.last_ns < BURST_NS)
        return BEAT_UNKNOWN;
    beat->first_ns = at_ns;
    beat->waited_ns = waited_ns;
    if (beat->delay_ns)
        return judge(beat, cycle_ns, waited_ns - before.waited_ns);

    /* A delay shows only against a steady beat. Without one, the client has the benefit of doubt.
     */
    int64_t delay_ns = ns_least(cycle_ns / 2, LONGEST_DELAY_NS);
    bool is_steady = delay_ns > BURST_NS && llabs(cycle_ns - before.cycle_ns) < delay_ns / 4;
    beat->delay_ns = is_steady ? delay_ns : 0;
    beat->cycle_ns = cycle_ns;
    return BEAT_UNKNOWN;
}
