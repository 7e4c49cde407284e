/*
 * The CPUs that we give to a thread of a job, and its own, as the journal keeps them. A thread that
 * has since been bound otherwise is never touched.
 */
#pragma once

#include "cosched/journal/journal.h"

/* Records those two, and moves the thread unless the job has bound it since it was on `from`. */
void binding_set(struct journal *journal, struct journal_thread *record, const cpu_set_t *own,
                 const cpu_set_t *given, const cpu_set_t *from, const cpu_set_t *to);

/* Moves the thread from one CPU to another and back, which takes about 100 us. */
void binding_nudge(struct journal *journal, struct journal_thread *record, int from_cpu,
                   int to_cpu);

/* Keeps the record. `tid` is its thread, or one that may have inherited from that. */
void binding_undo(const struct journal *journal, const struct journal_thread *record, pid_t tid);
