/*
 * One of the scheduler's events. A tracepoint names a task by its id in the first PID namespace,
 * here `id`. Our own number for it, `tid`, comes only with the events that it causes itself, and is
 * 0 if we cannot see it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TRACE_NAME_SIZE 16

enum trace_kind {
    /* TRACE_LIVES. The subject has a tid, and no id. */
    TRACE_BIRTH,
    TRACE_EXIT,
    TRACE_RENAME,
    TRACE_EXEC,

    /* TRACE_QUEUES. Subjects are not real-time, unless they get the CPU from one that is not. */
    TRACE_TICK,     /* every TRACE_TICK_NS or so while the CPU works; has no subject, and no id */
    TRACE_WAKING,   /* the running task wakes the subject, directly or by a packet */
    TRACE_QUEUED,   /* the subject has been woken, by anything, or moved to another CPU */
    TRACE_SWITCH,   /* the subject gets the CPU */
    TRACE_LOOPBACK, /* the running task sends a packet to this node */
};

#define TRACE_TICK_NS 8000000

struct trace_task {
    pid_t id, tid, process;
    bool normal; /* neither real-time nor the idle task */
    char name[TRACE_NAME_SIZE];
};

struct trace_event {
    int64_t at_ns; /* monotonic */
    enum trace_kind kind;
    int cpu; /* for TRACE_QUEUED, the subject's */
    struct trace_task running, subject;
    bool by_packet; /* TRACE_WAKING */
    bool urgent;    /* TRACE_QUEUED: a worker at nice -20, such as kblockd, or a needed ksoftirqd */
    enum trace_state {
        TRACE_RUNNABLE,
        TRACE_ASLEEP,
        TRACE_BLOCKED /* the state D */
    } state;          /* TRACE_SWITCH: in which the running task leaves */
};
