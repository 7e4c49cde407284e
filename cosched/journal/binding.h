/*
 * The CPUs that we give to a thread of a job, and its own, as the journal keeps them. A thread that
 * has since been bound otherwise is never touched.
 */
#pragma once

#include "cosched/journal/journal.h"

/* Whether the thread's CPUs, `now`, are those that we gave it or the one that it descends from. */
bool binding_is_ours(const struct journal *journal, const struct journal_thread *record,
                     const cpu_set_t *now);

bool binding_give(struct journal *journal, struct journal_thread *record, const cpu_set_t *cpus);

/* These keep the record. `tid` is its thread, or one that may have inherited from that. */
void binding_undo(const struct journal *journal, const struct journal_thread *record, pid_t tid);
void binding_redo(const struct journal *journal, const struct journal_thread *record);

/* Takes over a record of the daemon that died, for binding_redo(). */
void binding_carry_over(struct journal *journal, struct journal_thread *record,
                        const struct journal *previous, const struct journal_thread *old);
