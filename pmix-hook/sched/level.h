/* A thread's own level: the one that it has outside the schedule. */
#pragma once

#include "cosched/wire/messages.h"

#include <stdbool.h>

/* The syscall() of the C library. */
long (*level_syscall(void))(long number, ...);

/*
 * A flip clears SCHED_RESET_ON_FORK before it changes the policy, and readers take no lock. A
 * thread could so read our real-time level as its own, and be refused when it writes that back.
 * Returns whether the policy must be read again, and then only after any such flip is over.
 */
bool level_may_be_torn(pid_t tid, int policy);

/* The policy in force, or -1 with errno. */
int level_policy(pid_t tid);

/*
 * For a call that the kernel has just refused. Has the daemon make the change, if a plain job could
 * have. Returns 0, or -1 with errno as it was. Any of the three may be WIRE_UNCHANGED.
 */
int level_change(pid_t tid, int policy, int priority, int nice);

/* Returns 0, or -1 with errno. */
int level_get(pid_t tid, int *policy, int *priority);
