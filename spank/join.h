/* Handing a step to the daemon, which is started if need be. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/wire/messages.h"

/*
 * Returns the connection that keeps the step in the schedule, or -1 with the refusal. Takes
 * milliseconds as a rule, and never over JOIN_LONGEST_S.
 */
#define JOIN_LONGEST_S 45
int join_daemon(const struct wire_join *request, struct wire_word *verdict,
                struct problem *problem);

/* Succeeds too if a daemon already runs. A new one first undoes what a dead one has left. */
bool join_start_daemon(const char *policy_path, struct problem *problem);
