/* Protect=: system threads that the job depends on stay above it while a step runs. */
#pragma once

#include "cosched/daemon/journal.h"

/* Raises the threads that the patterns name, and restores those that they no longer name. */
void protect_scan(struct journal *journal, const char *patterns);

/* Gives every protected thread back its own level. */
void protect_undo(struct journal *journal);
