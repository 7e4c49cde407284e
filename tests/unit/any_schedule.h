/* Seeded random schedules, over all that a policy can ask for. */
#pragma once

#include "cosched/core/schedule.h"
#include "tests/unit/clock_check.h"

/* Evenly in [low, high]. */
static inline int64_t between(unsigned short seed[3], int64_t low, int64_t high)
{
    return low + (int64_t)uniform(seed, 0, (double)(high - low + 1));
}

static inline int64_t any_period(unsigned short seed[3])
{
    static const int64_t fractions[] = {1, 2, 4, 5, 8, 10, 16, 20, 25, 32, 40, 50, 64, 80, 100};

    if (between(seed, 0, 1))
        return between(seed, 1, 60) * SEC;
    return SEC / fractions[between(seed, 0, sizeof(fractions) / sizeof(*fractions) - 1)];
}

/* Often one of the extremes. */
static inline int64_t any_duty(unsigned short seed[3])
{
    int64_t duty = between(seed, -500, 10500);
    return duty < 100 ? 100 : duty > 9990 ? 9990 : duty;
}
