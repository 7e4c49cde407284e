/* Handing a step to the daemon, which is started if need be. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/wire/wire.h"

/*
 * Opens the connection that keeps the step in the schedule, or gives the refusal. Takes
 * milliseconds as a rule, and never over JOIN_LONGEST_S.
 */
#define JOIN_LONGEST_S 45
bool join_daemon(struct wire_link *link, struct wire_join *request, struct wire_word *answer,
                 struct problem *problem);
