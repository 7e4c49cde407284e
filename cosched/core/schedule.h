/* When a class is favored, as pure functions of time. All times are nanoseconds. */
#pragma once

#include "cosched/core/quantity.h"

/* What KernelGuard=avoid keeps for windows in every second, and the largest floor of elastic ones.
 */
#define RESERVE_WINDOW_NS (60 * NS_PER_MS)

struct schedule {
    int64_t period_ns;
    int64_t favored_ns; /* in each period; more than 0 */
    int64_t longest_ns; /* if less than favored_ns, each second starts with a span this long */
};

/* A favored span or a window: [start, end) in grid time. */
struct span {
    bool favored;
    int64_t start_ns;
    int64_t end_ns;
};

bool schedule_period_valid(int64_t period_ns);

/* `duty` is in hundredths of a percent. One that holds the reserve may have less. */
struct schedule schedule_make(int64_t period_ns, int64_t duty, bool reserves);
/* False for Duty=100, which has no window and so needs no clock. */
bool schedule_flips(const struct schedule *schedule);

bool schedule_equal(const struct schedule *a, const struct schedule *b);
struct span schedule_span(const struct schedule *schedule, int64_t grid_ns);
int schedule_flips_per_period(const struct schedule *schedule);

/*
 * Follows a schedule on a clock that may jump. Whatever grid time does, a favored span does not
 * outlast its planned end, nor is a window cut short, by more than a small slack on the monotonic
 * clock. Starts as all zeros.
 */
struct phase {
    bool favored;
    int64_t boundary_ns;   /* grid time at which the present span or window began */
    int64_t next_ns;       /* monotonic: when to advance again */
    int64_t limit_ns;      /* monotonic: the latest end of the present favored span */
    int64_t rest_until_ns; /* monotonic: the earliest start of the next */
};

void phase_advance(struct phase *phase, const struct schedule *schedule, int64_t grid_ns,
                   int64_t monotonic_ns);
