/*
 * The scheduler's events, from a pair of perf buffers for each CPU. This works from Linux 4.18 and
 * inside PID namespaces. Most events are only recorded, and few make a descriptor readable. Only
 * trace_open() can block, and only that needs a privilege.
 */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/linux/trace_event.h"

#include <sched.h>

enum trace_stream {
    TRACE_LIVES,  /* readable after a birth on a job's CPU */
    TRACE_QUEUES, /* readable when a thread on a job's CPU may have begun to wait for the system */
    TRACE_STREAMS
};

struct trace;

/*
 * Records nothing yet. NULL if the kernel gives no events at all. Without tracepoints it has only
 * TRACE_LIVES, and sets the problem too.
 */
struct trace *trace_open(struct problem *problem);

bool trace_covers(const struct trace *trace, enum trace_stream stream, const cpu_set_t *cpus);

/* False too if nohz_full may stop the timer of one of them. */
bool trace_has_ticks(const struct trace *trace, const cpu_set_t *cpus);

/* Records the stream while jobs have any CPUs. */
void trace_follow(struct trace *trace, enum trace_stream stream, const cpu_set_t *job_cpus);
int trace_fd(const struct trace *trace, enum trace_stream stream);

/*
 * Hands over what has been recorded, by the order of time but for ticks. Its work is bounded, and
 * it returns the CPUs of which events have been lost.
 */
cpu_set_t trace_read(struct trace *trace, enum trace_stream stream,
                     void (*handle)(void *context, const struct trace_event *), void *context);
