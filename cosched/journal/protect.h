/* Protect=: system threads that the job depends on stay above it while a step runs. */
#pragma once

#include "cosched/journal/journal.h"

/*
 * Raises those threads of one process that are in a sorted list, which was begun at `ticks`, and
 * restores its others. `owners` has the process of each record, or 0, and is kept up to date.
 */
void protect_only(struct journal *journal, pid_t owners[JOURNAL_PROTECTED], pid_t process,
                  const struct id_list *wanted, int64_t ticks);
void protect_none(struct journal *journal);
