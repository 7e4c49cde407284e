/*
 * The word "profile": a rank tells the daemon its grain and its slack, ever more rarely. Times are
 * monotonic, and `computed_ns` is the total since the beginning.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns false unless the plugin has set $COSCHED_PACE, and the others then send nothing. */
bool pace_begin(int64_t now_ns, int64_t rank);
void pace_end(int64_t now_ns, int64_t computed_ns);

void pace_add_grain(int64_t grain_ns);
void pace_add_wait(void);

/* After a call. It makes no system call unless a report is due. */
void pace_leave(int64_t now_ns, int64_t computed_ns);
