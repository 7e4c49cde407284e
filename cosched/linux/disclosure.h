/* No user learns a name that another user has chosen. */
#pragma once

#include "cosched/linux/lineage.h"

#define ANY_VIEWER ((uid_t)-1)

/*
 * The task's name if it is the viewer's or the system's, and else words such as "another job".
 * `tid` is 0 for a task outside our PID namespace. This reads no cgroup and no command line, so
 * the daemon's loop may call it.
 */
const char *disclose_name(uid_t viewer, pid_t tid, const char *name);
