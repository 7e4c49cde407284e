/*
 * A trial switches a class on and off in blocks, and compares the job's progress in them. Blocks
 * come in pairs, one of each kind, in an order that grid time decides. docs/trial.md has the
 * method.
 */
#pragma once

#include "cosched/core/schedule.h"

/* Work that the last window has left must not count against a block without the class. */
#define TRIAL_SETTLING_NS (50 * NS_PER_MS)

int64_t trial_block_ns(const struct schedule *schedule);

/* Blocks are numbered from the epoch. */
bool trial_block_is_on(int64_t block);

/* Whether a policy that tries that share of its jobs, in hundredths of a percent, tries this one.
 */
bool trial_picks(uint32_t job_id, int64_t share);

/* Over the pairs that count, by whether the class came first. Starts as all zeros. */
struct trial_sums {
    struct {
        double count, sum, squares;
    } orders[2];
};

/* The pairs that wait for a later one, to see whether the program has kept its pace. */
struct trial_series {
    int64_t count;
    struct trial_pair {
        int64_t number;
        double on, off; /* progress in a block's time */
    } last[2];
};

/* In order. A pair whose number is left out does not count, and nor do its neighbours. */
void trial_add_pair(struct trial_series *series, struct trial_sums *sums, struct trial_pair pair);

struct trial_result {
    int64_t pairs;
    bool is_told;            /* else there are too few, and the next three are 0 */
    double value, low, high; /* the speed-up, and its 95% interval */
    int64_t needed_ns;       /* for an interval of 5% to either side; 0 if it has that */
};

struct trial_result trial_judge(const struct trial_sums *sums, int64_t block_ns);
