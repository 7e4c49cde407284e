/* A number that looks random, and is the same on every node. */
#pragma once

#include <stdint.h>

/* SplitMix64's finalizer. */
static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}
