/*
 * The observer can rest: the programs that every switch and every interrupt pays for are then
 * detached, and it follows only the births and ends of tasks.
 */
#pragma once

#include "cosched/observer/shared.h"

#include <stdbool.h>

/* By its name in a program's section. */
bool rest_keeps(const char *tracepoint);

/* Before the programs are attached again. Each task counts as asleep until its next event. */
void rest_forget_states(struct observed_node *node, struct observed_task *tasks, __s64 now_ns);
