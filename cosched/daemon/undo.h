/* Putting back what the journal records. Safe to interrupt and to repeat. */
#pragma once

#include "cosched/daemon/journal.h"

/* Takes our real-time priorities away, and does nothing that can block. */
void undo_realtime(struct journal *journal);

/* Restores the threads that came by a level of the class without being recorded. */
void undo_inherited(const struct journal *journal, const struct journal_step *step);

/* Keeps the record of who was detached, for the next daemon. */
void undo_everything(struct journal *journal);

/* Lists the step's threads, starting from those on record. */
void undo_list_members(const struct journal *journal, const struct journal_step *step,
                       struct id_list *members);
