/* Reads the kernel's two clocks as one instant. */
#include "clocksync/clocksync.h"

#include <time.h>

#include "clocksync/estimate.h"

#define TRIES 5
#define NARROW_NS (5 * USEC)

static int64_t read_ns(clockid_t id)
{
    struct timespec time;

    clock_gettime(id, &time);
    return time.tv_sec * SEC + time.tv_nsec;
}

/* Being pre-empted between the two reads would look like a step, so bracket one with the other. */
struct instant instant_now(void)
{
    struct instant best = {0};
    int64_t best_width_ns = INT64_MAX;

    for (int i = 0; i < TRIES && best_width_ns > NARROW_NS; i++) {
        int64_t before_ns = read_ns(CLOCK_MONOTONIC);
        int64_t realtime_ns = read_ns(CLOCK_REALTIME);
        int64_t width_ns = read_ns(CLOCK_MONOTONIC) - before_ns;

        if (width_ns < best_width_ns) {
            best = (struct instant){realtime_ns, before_ns + width_ns / 2};
            best_width_ns = width_ns;
        }
    }
    return best;
}
