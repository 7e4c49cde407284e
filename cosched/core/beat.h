/*
 * Whether a task's client waits for its answers. One that polls for an answer looks just like one
 * that has sent a message and gone on. But if the task is made to wait a little, only the first is
 * late with its next request. Times are monotonic nanoseconds.
 */
#pragma once

#include "cosched/core/quantity.h"

/* Of one task's requests. Starts as all zeros. */
struct beat {
    int64_t last_ns;
    int64_t first_ns;  /* of the last burst of requests, which counts as one */
    int64_t waited_ns; /* for a CPU, in all, by then */
    int64_t cycle_ns;  /* between two bursts, with no delay of ours */
    int64_t delay_ns;  /* by which to put off the task's rescue, or 0 */
    int unmoved;       /* delays in a row that have not made the client late */
};

enum beat_finding {
    BEAT_UNKNOWN,
    BEAT_SLIPS, /* the client waits */
    BEAT_HOLDS  /* it does not */
};

/* The task has been asked, and had by then waited that long for a CPU in all. */
enum beat_finding beat_note_request(struct beat *beat, int64_t at_ns, int64_t waited_ns);
