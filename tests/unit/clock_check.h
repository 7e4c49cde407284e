/* cmocka, with checks of signed times and of troubles, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "clocksync/estimate.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_near(value, expected, tolerance)                                                    \
    assert_in_range(llabs((value) - (expected)), 0, tolerance)

#define assert_mentions(text, words) assert_non_null(strstr((text) ? (text) : "", words))

/* Evenly in [low, high). */
static inline double uniform(unsigned short seed[3], double low, double high)
{
    return low + (high - low) * erand48(seed);
}
