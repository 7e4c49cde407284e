/* Seeded random numbers: SplitMix64, whose neighbouring seeds give unrelated streams. */
#pragma once

#include "cosched/core/scramble.h"

#include <math.h>
#include <stdint.h>

static inline uint64_t random_next(uint64_t *state)
{
    return scramble(*state += UINT64_C(0x9e3779b97f4a7c15));
}

/* The state of one of a seed's many streams. */
static inline uint64_t random_stream(uint64_t seed, uint64_t number)
{
    uint64_t state = random_next(&seed) + number;
    return random_next(&state);
}

/* Never 0 or 1. */
static inline double random_uniform(uint64_t *state)
{
    return ((double)(random_next(state) >> 12) + 0.5) * 0x1p-52;
}

static inline double random_exponential(uint64_t *state, double mean)
{
    return -mean * log(random_uniform(state));
}
