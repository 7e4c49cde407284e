/* What the progress in a trial's blocks says of the class. docs/trial.md has the method. */
#pragma once

#include "cosched/core/blocks.h"

#define TRIAL_SKETCHED 48

/* Whether a policy that tries that share of its jobs, in hundredths of a percent, tries this one.
 */
bool trial_picks(uint32_t job_id, int64_t share);

struct trial_pair {
    int32_t number;
    bool class_is_first;
    bool is_aside;                /* the step was paused in the block with the class */
    bool counts;                  /* once it has been judged */
    float class_rate, plain_rate; /* progress in a second */

    /*
     * A block's repetitions reach beyond its edges. These are the shares of their time that were
     * under the class: 1 and 0 at a fine grain.
     */
    float class_exposure, plain_exposure;
};

/* All that a node keeps of a trial's progress. Starts as all zeros. */
struct trial_pairs {
    int64_t count;
    struct trial_pair last[2]; /* the second waits for a later one, to be judged */
    int64_t repetition_ns;     /* the longest of the last few */

    /* Of the pairs that count, by whether the class came first; see trial.c. */
    struct trial_sums {
        double count, x, y, xx, xy, yy;
    } orders[2];

    /* For the plot: pairs that have been judged, spread evenly over the run. */
    int32_t sketch_count, sketch_thinning;
    struct trial_pair sketch[TRIAL_SKETCHED];
};

/* In order. */
void trial_add_pair(struct trial_pairs *pairs, struct trial_pair pair);

/* For when the process has found that it was counting unevenly. */
void trial_doubt_last(struct trial_pairs *pairs);

/* Judges the pair that still waits. None may be added afterwards. */
void trial_end(struct trial_pairs *pairs);

struct trial_result {
    int64_t pairs;
    bool is_told;            /* else there are too few, and the next three are 0 */
    double value, low, high; /* the speed-up, and its 95% interval */
    int64_t needed_ns;       /* for an interval of 5% to either side; 0 if it has that */
};

struct trial_result trial_judge(const struct trial_pairs *pairs, const struct blocks *blocks);
