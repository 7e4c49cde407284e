#include "cosched/linux/tick.h"

#include "cosched/linux/clock.h"
#include "cosched/linux/procfs.h"

#include <string.h>

#define TICKS 25

int64_t tick_distance(int64_t ns, int64_t period_ns)
{
    return ((ns + period_ns / 2) % period_ns + period_ns) % period_ns - period_ns / 2;
}

/* The coarse clock moves in the tick's interrupt. */
static int64_t await_tick(void)
{
    for (int64_t before_ns = clock_read(CLOCK_MONOTONIC_COARSE);
         clock_read(CLOCK_MONOTONIC_COARSE) == before_ns;)
        continue;
    return clock_read(CLOCK_REALTIME);
}

struct tick tick_measure(int64_t offset_ns)
{
    struct timespec resolution;
    int64_t seen_ns[TICKS], best_ns = 0, least_delay_ns = INT64_MAX;

    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    int64_t period_ns = resolution.tv_nsec;
    for (int i = 0; i < TICKS; i++)
        seen_ns[i] = (await_tick() - offset_ns) % period_ns;
    /* A tick can be seen late but never early, so the others follow the truest most closely. */
    for (int i = 0; i < TICKS; i++) {
        int64_t delay_ns = 0;
        for (int j = 0; j < TICKS; j++)
            delay_ns += (seen_ns[j] - seen_ns[i] + period_ns) % period_ns;
        if (delay_ns < least_delay_ns) {
            least_delay_ns = delay_ns;
            best_ns = seen_ns[i];
        }
    }
    return (struct tick){period_ns, best_ns};
}

bool tick_is_skewed(void)
{
    char line[4096];

    return procfs_read(line, sizeof(line), "/proc/cmdline") && strstr(line, "skew_tick=1");
}
