/* /run/cosched: the lock that makes one daemon a node, and the sockets. */
#pragma once

#include "cosched/core/problem.h"

#include <sys/types.h>

/* The lock lasts until the daemon, its guard and its clerk have all gone. */
enum rundir_lock {
    RUNDIR_LOCKED,
    RUNDIR_BUSY,
    RUNDIR_FAILED
};
enum rundir_lock rundir_lock(int wait_ms, struct problem *problem);

/* Replaces a stale socket. Returns a non-blocking descriptor, or -1. */
int rundir_listen(const char *path, mode_t mode, struct problem *problem);

/* Removes the sockets and the journal, which tells clients that nothing is co-scheduled. */
void rundir_clear(void);
