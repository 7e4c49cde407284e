/*
 * When one process should make a full collection. Its "need" is how far garbage has grown, where 1
 * is the point at which Python would collect by itself. Times are monotonic.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PACE_MOST_NEED 4.0
#define PACE_MOST_MEMORY 1.25 /* times the peak that the process would have had without us */
#define PACE_DELAYS 8

struct pace {
    int thresholds[3]; /* Python's own */

    /* Since the last full collection. */
    int64_t live, grown, middle_collections;
    int64_t since_ns;

    /* Of that collection, and of the time before it. */
    int64_t pause_ns;
    double past_need;
    int64_t past_ns;
    double least_need; /* that is worth a collection */

    double most_need;
    int64_t peak, own_peak, own_peak_at_limit; /* of the memory, in any one unit */
    int64_t late_rise;                         /* of the peak, since Python would have collected */

    struct pace_trend {
        double need;     /* at which the last stretch ended */
        int64_t peak;    /* then */
        double slope;    /* of the peak over the need, in that stretch */
        double at_limit; /* the need at which a steady rise would meet the limit on memory, or 0 */
    } trend;

    int64_t delays_ns[PACE_DELAYS]; /* with which the main thread has lately come to our calls */
    unsigned delay_count;
    int64_t interval;    /* in periods */
    int64_t next_period; /* before which it has missed its turn */
};

void pace_begin(struct pace *pace, const int thresholds[3], int64_t peak, int64_t now_ns);
void pace_note_young(struct pace *pace, bool is_middle, int64_t collected);
void pace_note_full(struct pace *pace, bool is_ours, int64_t collected, int64_t live, int64_t peak,
                    int64_t start_ns, int64_t end_ns);

/* After each collection of the middle generation. False if the next should be a full one. */
bool pace_can_wait(struct pace *pace, int64_t peak);

bool pace_is_near(const struct pace *pace);

/* The main thread has come that late to a call made halfway through that period. */
void pace_note_delay(struct pace *pace, int64_t period, int64_t period_ns, int64_t delay_ns);

/* Whether to collect now, `delay_ns` after the window of that period has opened. */
bool pace_decide(struct pace *pace, int64_t period, int64_t period_ns, int64_t delay_ns,
                 int64_t now_ns);

/* The longest interval of which that period is a multiple. */
static inline int64_t pace_rank(int64_t period)
{
    return period ? period & -period : INT64_MAX;
}
