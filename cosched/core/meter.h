/*
 * Works out the progress in each block of a trial. A process tells only of the repetitions that
 * cross a mark, which is where the counted part of a block begins or ends. Times are grid time.
 */
#pragma once

#include "cosched/core/trial.h"

struct repetition {
    int64_t start_ns, end_ns;
    double start_count, end_count; /* the process's progress by then */
};

struct meter_reading {
    int64_t at_ns;
    double count, class_ns; /* by then */
};

struct meter {
    struct blocks blocks;
    struct block block; /* that is being measured, or is the next to be */
    bool has_begun;
    struct meter_reading first; /* of that block, if it has */
    bool has_half;              /* the first block of `pair` is measured */
    struct trial_pair pair;

    /* A bit for each of the last 64 pairs, by its number. The owner sets and clears them. */
    uint64_t lost_pairs, aside_pairs;
};

static inline uint64_t meter_bit(int64_t pair)
{
    return UINT64_C(1) << (uint64_t)pair % 64;
}

/* Forgets the pair that is being measured. */
void meter_start_over(struct meter *meter, int64_t grid_ns);

int64_t meter_next_mark(const struct meter *meter);

/* Passes each mark up to its end. */
void meter_hear(struct meter *meter, struct repetition repetition, struct trial_pairs *pairs);
