/*
 * At a level of ours the kernel refuses scheduling calls that a plain job may make, and libraries
 * such as ZeroMQ abort on that. At a real-time one it also kills a process for an RLIMIT_RTTIME
 * that means nothing to a plain job. A seccomp filter answers those calls with success in the
 * kernel's place. It waits for nobody and changes nothing, so it can neither hang nor grant a
 * priority.
 */
#pragma once

#include "cosched/wire/messages.h"

#include <stdbool.h>

/* The calls that a class can make fail. All zeros if it needs no filter. */
struct filter {
    bool policies;               /* those that set a policy or a real-time priority */
    bool realtime_limit;         /* those that only set RLIMIT_RTTIME */
    int first_nice, nices_count; /* those that set one of these nice values */
};

struct filter filter_for(const struct wire_class *class);

/* For good, and for all that the caller starts. It needs CAP_SYS_ADMIN, and sets errno. */
bool filter_install(struct filter filter);
