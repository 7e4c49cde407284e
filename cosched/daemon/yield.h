/*
 * A thread's nice value ranks it only inside its autogroup or CPU cgroup, so for the window to
 * yield, the step's group must weigh little. Real-time threads ignore that weight, so it can stay
 * low through the favored span. All of this can block, and is the clerk's work.
 */
#pragma once

#include "cosched/daemon/journal.h"

/* The CPU cgroup that holds nothing but the step, given a task's /proc/PID/cgroup. */
struct cpu_cgroup yield_find_cgroup(const char *cgroups, const struct membership *membership);

void yield_lower(struct journal_step *step);
void yield_lift(const struct journal *journal, struct journal_step *step);
