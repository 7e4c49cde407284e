/* A step's totals, and a timeline of fixed size that grows coarser as the step goes on. */
#pragma once

#include "cosched/core/schedule.h"

#define TALLY_SLOTS 128

/* How a step spends its time. Of two in one slot of the timeline, the later here is shown. */
enum use {
    USE_FAVORED,
    USE_WINDOW,
    USE_DETACHED,
    USE_PAUSED,
    USE_OUT_OF_SYNC,
    USES
};

/* The plugin keeps a copy, for the next daemon and for the record. */
struct tally {
    int64_t start_ns; /* grid time; 0 before the step has joined */
    int64_t since_ns; /* the same instant in monotonic time, which no clock's step moves */
    int64_t period_ns;
    int64_t favored_ns; /* of each period */
    int64_t spent_ns[USES];
    int64_t waited_ns[USE_WINDOW + 1]; /* for a CPU, by all its threads together */
    int64_t flips;
    int64_t total_lateness_ns;
    int64_t worst_lateness_ns;
    int64_t worst_error_ns; /* of the clock; -1 if it has never had a bound */
    int64_t slot_ns;
    uint8_t timeline[TALLY_SLOTS];
    char cause[512];       /* of the last pause that the user was told of */
    int64_t longest_pause; /* an enum wire_pause, of which the next has the words */
    char longest_cause[512];
    char exemption[128]; /* why some of its threads are left out of the schedule, or "" */
};

/*
 * Takes all zeros, or `since_ns` alone, or the last tally of a daemon that is gone. Whatever is not
 * booked up to the monotonic `now_ns` counts as paused.
 */
void tally_start(struct tally *tally, const struct schedule *schedule, int64_t grid_ns,
                 int64_t now_ns);

/* The time out of the schedule that none of those causes accounts for. */
int64_t tally_unexplained(const struct tally *tally, const int64_t *paused_ns, int causes);

/* That share of the time goes to USE_DETACHED instead. */
void tally_spend(struct tally *tally, enum use use, double detached, int64_t ns);

/* As paused, but on schedule in the timeline. */
void tally_spend_on_trial(struct tally *tally, int64_t ns);

void tally_flip(struct tally *tally, int64_t lateness_ns);
void tally_clock(struct tally *tally, int64_t error_ns);

int64_t tally_total(const struct tally *tally);
double tally_favored_share(const struct tally *tally);
