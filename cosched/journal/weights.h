/*
 * A thread's nice value ranks it only inside its autogroup or CPU cgroup, so for the window to
 * yield, the step's group must weigh little. Real-time threads ignore that weight, so it can stay
 * low through the favored span. All of this can block, and is the clerk's work.
 */
#pragma once

#include "cosched/journal/journal.h"

void weights_lower(struct journal_step *step);
void weights_lift(const struct journal *journal, struct journal_step *step);

/* The same for a cgroup of version 2 that holds all jobs. A weight that another has set stays. */
void weights_lower_scope(struct journal_scope *scope, const char *folder);
void weights_lift_scope(struct journal_scope *scope);
