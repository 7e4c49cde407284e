/* What a source last knew of the offset, and how that knowledge ages. */
#pragma once

#include "clocksync/clocksync.h"

#define USEC INT64_C(1000)
#define MSEC INT64_C(1000000)
#define SEC INT64_C(1000000000)

/* 73 years. Times from outside stay below this, so that a sum of three cannot overflow. */
#define FARTHEST_NS (INT64_C(1) << 61)

/* How fast a clock may stray from its last known rate: NTP's frequency tolerance. */
#define HOLDOVER_DRIFT 15e-6

struct estimate {
    bool bounded;
    int64_t monotonic_ns; /* when the rest held */
    int64_t offset_ns;
    int64_t error_ns;
    double rate;       /* of the offset, in seconds a second */
    double rate_error; /* the bound grows by this on top of HOLDOVER_DRIFT */
};

struct clocksync_reading estimate_at(const struct estimate *estimate, int64_t monotonic_ns);

/* Rounds towards zero, and saturates at FARTHEST_NS. */
int64_t whole_ns(double ns);
