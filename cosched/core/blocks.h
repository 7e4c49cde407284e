/*
 * When a trial has its class on. Blocks come in pairs, one with the class and one plain, and
 * lengthen as the step goes on. They follow from the period and from an origin that all of the
 * step's nodes share, and from nothing that a node measures. Times are grid time.
 */
#pragma once

#include "cosched/core/quantity.h"

struct blocks {
    int64_t unit_ns; /* a whole number of periods and of seconds; 0 if there is no trial */
    int64_t origin_ns;
};

struct block {
    int64_t pair;
    bool has_class, ends_pair;
    int64_t start_ns, end_ns;
    int64_t from_ns, to_ns; /* the part that counts, which is as long in both blocks of a pair */
    int64_t class_before_ns;
};

struct blocks blocks_make(int64_t period_ns, int64_t origin_ns);
struct block blocks_at(const struct blocks *blocks, int64_t grid_ns);

/* The block of that kind in a pair. */
struct block blocks_in_pair(const struct blocks *blocks, int64_t pair, bool has_class);

/* The time in blocks with the class from the origin until then. */
int64_t blocks_class_time(const struct blocks *blocks, int64_t grid_ns);

/* The first pair whose blocks count for at least that long. */
int64_t blocks_first_as_long(const struct blocks *blocks, int64_t length_ns);
