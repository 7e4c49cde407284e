/* The kernel's record of what ran on one CPU, kept in a buffer that is read only afterwards. */
#pragma once

#include "cosched/core/problem.h"

#include <stdint.h>

struct event {
    enum {
        EVENT_SWITCH, /* the task that is named leaves the CPU */
        EVENT_INTERRUPT,
        EVENT_RETURN, /* from one */
    } type;
    char name[32];
    int pid, tid; /* 0 outside our PID namespace */
    bool in_kernel;
    bool realtime;
    int64_t raw_ns; /* CLOCK_MONOTONIC_RAW */
};

struct tracer;

/* Once, before any thread starts. Fails without the privilege. */
bool tracepoints_find(struct problem *problem);

/* Records until the process ends, or the buffer for that time is full. */
struct tracer *tracer_start(int cpu, int64_t duration_ns, struct problem *problem);
bool tracer_next(struct tracer *tracer, struct event *event);
bool tracer_overflowed(const struct tracer *tracer);
