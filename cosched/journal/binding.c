#include "cosched/journal/binding.h"

bool binding_is_ours(const struct journal *journal, const struct journal_thread *record,
                     const cpu_set_t *now)
{
    cpu_set_t given = journal_mask(journal, record->given_cpus);

    return record->given_cpus == MASK_CHANGING || CPU_EQUAL(&given, now);
}

bool binding_give(struct journal *journal, struct journal_thread *record, const cpu_set_t *cpus)
{
    mask_id before = record->given_cpus, given = journal_keep_mask(journal, record->step, cpus);
    cpu_set_t now;

    if (!given || sched_getaffinity(record->tid, sizeof(now), &now) < 0)
        return false;
    mask_id own = binding_is_ours(journal, record, &now)
                      ? record->own_cpus
                      : journal_keep_mask(journal, record->step, &now);
    if (!own)
        return false;
    record->own_cpus = own;
    record->given_cpus = MASK_CHANGING;
    bool done = sched_setaffinity(record->tid, sizeof(*cpus), cpus) == 0;
    record->given_cpus = done ? given : before;
    return done;
}

void binding_undo(const struct journal *journal, const struct journal_thread *record, pid_t tid)
{
    cpu_set_t now, own;

    if (!record->given_cpus || sched_getaffinity(tid, sizeof(now), &now) < 0 ||
        !binding_is_ours(journal, record, &now))
        return;
    own = journal_mask(journal, record->own_cpus);
    sched_setaffinity(tid, sizeof(own), &own);
}

void binding_redo(const struct journal *journal, const struct journal_thread *record)
{
    cpu_set_t now, own = journal_mask(journal, record->own_cpus);
    cpu_set_t given = journal_mask(journal, record->given_cpus);

    if (record->given_cpus && sched_getaffinity(record->tid, sizeof(now), &now) == 0 &&
        CPU_EQUAL(&now, &own))
        sched_setaffinity(record->tid, sizeof(given), &given);
}

void binding_carry_over(struct journal *journal, struct journal_thread *record,
                        const struct journal *previous, const struct journal_thread *old)
{
    cpu_set_t own = journal_mask(previous, old->own_cpus);
    cpu_set_t given = journal_mask(previous, old->given_cpus);

    record->own_cpus = journal_keep_mask(journal, record->step, &own);
    record->given_cpus = record->own_cpus ? journal_keep_mask(journal, record->step, &given) : 0;
}
