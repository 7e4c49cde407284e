/*
 * Finds where a program's pattern of collectives repeats. A burst of them after a long stretch of
 * computing is one repetition, and the work is even only from one such stretch to the next.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros. A burst is the collectives from one long gap to the next. */
struct pattern {
    int64_t last_ns;
    int64_t gap_ns;      /* the long gaps' length, or 0 */
    bool holds;          /* else each collective is a repetition */
    bool is_new;         /* it has just been found, so the last repetitions were uneven */
    int64_t found_ns;    /* the gap of the last that was new */
    int64_t burst_ns;    /* when the present burst began */
    int64_t burst;       /* its collectives so far */
    int64_t last_burst;  /* those of the one before */
    int64_t fixed_burst; /* that has come twice in a row, or 0 */
    int64_t longest_burst;
    int64_t unreported; /* collectives since the last repetition ended */
};

/* For each collective. Returns those of the repetition that it ends, or 0 if it ends none. */
int64_t pattern_hear(struct pattern *pattern, int64_t now_ns);
