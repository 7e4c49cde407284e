/* Putting back what the journal records. Safe to interrupt and to repeat. */
#pragma once

#include "cosched/journal/journal.h"

/* These take our real-time priority from one thread, and from all. Neither can block. */
void undo_raising(const struct journal *journal, const struct journal_thread *record);
void undo_realtime(const struct journal *journal);

/* Restores the members that came by a level of the class without being recorded. Frees the list. */
void undo_inherited(const struct journal *journal, const struct journal_step *step,
                    struct id_list members);

/* Keeps the record of who was detached, for the next daemon. */
void undo_everything(struct journal *journal);

/* Starts a process that undoes the ledger and may outlast us. Returns -1 if nothing is moved. */
pid_t undo_isolation(void);
