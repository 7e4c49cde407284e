#include "cosched/journal/binding.h"

#include "cosched/core/cpus.h"

#include <poll.h>

#define AWAY_NS 20000

/* Whether the thread's CPUs, `now`, are those that we gave it or the one that it descends from. */
static bool is_ours(const struct journal *journal, const struct journal_thread *record,
                    const cpu_set_t *now)
{
    cpu_set_t given = journal_mask(journal, record->given_cpus);

    return record->given_cpus == MASK_CHANGING || CPU_EQUAL(&given, now);
}

void binding_set(struct journal *journal, struct journal_thread *record, const cpu_set_t *own,
                 const cpu_set_t *given, const cpu_set_t *from, const cpu_set_t *to)
{
    mask_id own_id = journal_keep_mask(journal, record->step, own), before = record->given_cpus;
    mask_id given_id = journal_keep_mask(journal, record->step, given);
    cpu_set_t now;

    if (!own_id || !given_id || sched_getaffinity(record->tid, sizeof(now), &now) < 0 ||
        !CPU_EQUAL(&now, from))
        return;
    record->own_cpus = own_id;
    record->given_cpus = MASK_CHANGING;
    bool done = CPU_EQUAL(from, to) || sched_setaffinity(record->tid, sizeof(*to), to) == 0;
    record->given_cpus = done ? given_id : before;
}

static bool move(pid_t tid, int cpu)
{
    cpu_set_t one = cpus_of_one(cpu);

    return sched_setaffinity(tid, sizeof(one), &one) == 0;
}

void binding_nudge(struct journal *journal, struct journal_thread *record, int from_cpu, int to_cpu)
{
    mask_id given = record->given_cpus;
    cpu_set_t before, now;

    if (sched_getaffinity(record->tid, sizeof(before), &before) < 0 ||
        !CPU_ISSET(from_cpu, &before) ||
        (!given && !(record->own_cpus = journal_keep_mask(journal, record->step, &before))))
        return;
    record->given_cpus = MASK_CHANGING;
    if (move(record->tid, to_cpu)) {
        /* We may be on that CPU ourselves, and the kernel needs a moment to find it a task. */
        ppoll(NULL, 0, &(struct timespec){.tv_nsec = AWAY_NS}, NULL);
        if (sched_getaffinity(record->tid, sizeof(now), &now) == 0 && cpus_sole(&now) == to_cpu &&
            (!move(record->tid, from_cpu) || CPU_COUNT(&before) > 1))
            sched_setaffinity(record->tid, sizeof(before), &before);
    }
    record->given_cpus = given;
}

void binding_undo(const struct journal *journal, const struct journal_thread *record, pid_t tid)
{
    cpu_set_t now, own;

    if (!record->given_cpus || sched_getaffinity(tid, sizeof(now), &now) < 0 ||
        !is_ours(journal, record, &now))
        return;
    own = journal_mask(journal, record->own_cpus);
    sched_setaffinity(tid, sizeof(own), &own);
}
