#include "cosched/journal/protect.h"

#include "cosched/linux/log.h"

#include <errno.h>
#include <stdlib.h>

/* Round robin, lest one spinning daemon keep the others off the CPU. */
static const struct level raised_level = {LEVEL_RR, RUNG_PROTECTED};

static bool still_raised(const struct journal_thread *record, struct setting *now)
{
    return taskstat_born_by(record->tid, record->seen_ticks) && task_get(record->tid, now) &&
           setting_shows(*now, raised_level) && now->resets_on_fork;
}

/* A thread that a raised one makes starts plain, whatever its maker had. */
static void pass_on_own_level(const struct journal_thread *leader)
{
    struct id_list threads = {0};
    struct task_status status;
    struct setting now;

    if (task_read_status(leader->tid, &status) && status.process == leader->tid)
        procfs_list_ids(&threads, "/proc/%d/task", leader->tid);
    for (size_t i = 0; i < threads.count; i++) {
        pid_t tid = threads.ids[i];
        if (!taskstat_born_by(tid, leader->seen_ticks) && task_get(tid, &now) &&
            now.policy == SCHED_OTHER && now.nice == 0)
            task_restore(tid, leader->own);
    }
    free(threads.ids);
}

/* What it has set for itself meanwhile, it keeps. */
static void lower(struct journal_thread *record)
{
    struct setting now, own = record->own;

    if (still_raised(record, &now)) {
        pass_on_own_level(record);
        own.nice = now.nice;
        task_restore(record->tid, own);
    }
    record->tid = 0;
}

void protect_none(struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_PROTECTED; i++)
        if (journal->protected[i].tid)
            lower(&journal->protected[i]);
}

/* Returns its record, or NULL if it needs none or there is no room. */
static struct journal_thread *raise_thread(struct journal *journal, pid_t tid, int64_t ticks)
{
    static bool has_complained;
    struct setting own;

    if (!task_get(tid, &own) || !taskstat_born_by(tid, ticks) || own.priority >= RUNG_PROTECTED ||
        sched_getscheduler(tid) == SCHED_DEADLINE)
        return NULL;
    struct journal_thread *record =
        journal_add(journal->protected, JOURNAL_PROTECTED, tid, 0, 0, own, ticks);
    if (record && !task_set_level(tid, raised_level) && errno != ESRCH && !has_complained) {
        log_line(LOG_WARNING,
                 "cannot protect thread %d (does its cgroup lack a real-time budget?): %m", tid);
        has_complained = true;
    }
    return record;
}

void protect_only(struct journal *journal, pid_t owners[JOURNAL_PROTECTED], pid_t process,
                  const struct id_list *wanted, int64_t ticks)
{
    struct id_list raised = {0};

    for (size_t i = 0; i < JOURNAL_PROTECTED; i++) {
        struct journal_thread *record = &journal->protected[i];
        struct setting now;
        if (owners[i] != process)
            continue;
        if (id_list_has(wanted, record->tid) && still_raised(record, &now)) {
            id_list_add(&raised, record->tid);
            pass_on_own_level(record);
        } else {
            lower(record);
            owners[i] = 0;
        }
    }
    id_list_sort(&raised);

    for (size_t i = 0; i < wanted->count && !raised.incomplete; i++) {
        const struct journal_thread *record = id_list_has(&raised, wanted->ids[i])
                                                  ? NULL
                                                  : raise_thread(journal, wanted->ids[i], ticks);
        if (record)
            owners[record - journal->protected] = process;
    }
    free(raised.ids);
}
