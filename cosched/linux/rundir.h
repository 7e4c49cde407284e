/* /run/cosched: the lock that makes one daemon a node, and the sockets. */
#pragma once

#include "config.h"
#include "cosched/core/problem.h"

#include <sys/types.h>

#define JOURNAL_PATH RUN_DIR "/journal"
#define RUNDIR_BUSY (-2)

/* Readable by all, whatever the umask. */
bool rundir_make(void);

/* Returns a descriptor that holds the lock, or else RUNDIR_BUSY or -1 with a problem. */
int rundir_lock(int wait_ms, struct problem *problem);

/* Replaces a stale socket. Returns a non-blocking descriptor, or -1. */
int rundir_listen(const char *path, mode_t mode, struct problem *problem);

/* Removes the sockets and the journal, which tells clients that nothing is co-scheduled. */
void rundir_clear(void);
