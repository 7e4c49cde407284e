/* Our own processes: what each may do, and how it is started. */
#pragma once

#include "cosched/core/problem.h"

#include <stdint.h>
#include <sys/types.h>

enum process {
    PROCESS_GUARD,
    PROCESS_DAEMON,
    PROCESS_CLERK,
    PROCESS_ADMIT,
    PROCESS_ATTACH,
    PROCESS_ISOLATE,
    PROCESS_PTP4L
};

/* What a helper is given, as the descriptors from 3 on. */
enum {
    HELPER_FD_PEER = 3, /* the daemon's socket for the clerk; for the guard, the lease */
    HELPER_FD_CLIENT,   /* the control socket or one connection; the guard's end of the lifeline */
    HELPER_FD_LOCK,     /* only held, as is the next */
    HELPER_FD_LIFELINE,
};

/*
 * Gives this process its name, its rung on the ladder if the kernel allows that, and no more
 * capabilities than its work needs, for good. None keeps CAP_SYS_TIME. Returns false, with errno
 * set, on failure.
 */
bool process_assume(enum process process);
bool process_has_rung(enum process process, pid_t pid);

/* Drops, for good, all but these of the first 32 capabilities. */
bool process_keep_capabilities(uint32_t mask);

/* Whether our program's file has been replaced or removed, as by an upgrade. Never blocks. */
bool process_is_outdated(void);

/* Keeps a helper's file open, so that it stays of our release whatever is installed later. */
void helper_hold(enum process helper);

/* `words` ends with NULL and has three at most, and `fds` ends with -1. See program_start(). */
pid_t helper_start(enum process helper, int death_signal, char *const *words, const int *fds);

/* First in a helper's main(), which finds its `count` words from argv[2] on. May exit. */
void helper_begin(enum process helper, int argc, char **argv, int count);

/* Succeeds too if a daemon already runs. A new one first undoes what a dead one has left. */
bool daemon_start(const char *policy_path, struct problem *problem);
