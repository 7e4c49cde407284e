/* For trace.c: which of the kernel's events we ask for, and what their records say. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/linux/trace_event.h"

#include <linux/perf_event.h>

/* The events of a group are switched on and off together. */
enum trace_group {
    GROUP_LIVES,
    GROUP_ANY_CPU,
    GROUP_JOB_CPU,
    TRACE_GROUPS
};

/* Reads the tracepoints' descriptions. Without them only GROUP_LIVES can be opened. */
bool points_find(struct problem *problem);

/* Returns a descriptor that stands for the group, or -1. The rest need a buffer to write into. */
int points_open_first(enum trace_group group, int cpu);
bool points_open_rest(enum trace_group group, int cpu, int first_fd, int buffer_fd);

/* Takes an event of zeros, with its CPU. Returns false for a record that is none of our events. */
bool points_decode(const struct perf_event_header *record, struct trace_event *event);
