#include "cosched/journal/undo.h"

#include "cosched/journal/binding.h"
#include "cosched/journal/knobs.h"
#include "cosched/journal/ledger.h"
#include "cosched/journal/protect.h"
#include "cosched/journal/weights.h"
#include "cosched/linux/process.h"

#include <stdlib.h>
#include <unistd.h>

void undo_raising(const struct journal *journal, const struct journal_thread *record)
{
    struct setting now;

    /* The id may be in use again, but hardly by a thread that bears all our marks. */
    if (record->tid && record->changed && task_get(record->tid, &now) &&
        journal_raised(&journal->steps[record->step % JOURNAL_STEPS], now))
        task_restore(record->tid, record->own);
}

void undo_realtime(const struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++)
        undo_raising(journal, &journal->threads[i]);
}

static void undo_threads(struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++) {
        struct journal_thread *record = &journal->threads[i];
        /* Whoever has its id now must count as unrecorded. */
        if (record->tid && !taskstat_born_by(record->tid, record->seen_ticks))
            record->tid = 0;
        if (!record->tid)
            continue;
        if (record->changed)
            task_restore(record->tid, record->own);
        if (record->changed || record->given_cpus)
            binding_undo(journal, record, record->tid);
        record->changed = false;
    }
}

void undo_inherited(const struct journal *journal, const struct journal_step *step,
                    struct id_list members)
{
    bool binds = false;

    for (size_t i = 0; i < JOURNAL_THREADS; i++)
        binds |= journal->threads[i].given_cpus && journal->threads[i].tid;
    for (size_t i = 0; i < members.count; i++) {
        pid_t tid = members.ids[i];
        struct task_status status;
        struct setting now;
        if (!task_get(tid, &now))
            continue;
        /* A raised thread changes its id when it calls exec() beside other threads. */
        bool inherited = setting_shows(now, step->unfavored) || setting_shows(now, step->favored);
        bool unrecorded = (inherited || binds) && !journal_find(journal, step, tid);
        bool changed = journal_raised(step, now) || (inherited && unrecorded);
        if (!(changed || unrecorded) || !task_read_status(tid, &status) ||
            status.process == step->membership.stepd)
            continue;
        const struct journal_thread *kin =
            journal_find(journal, step, status.process == tid ? status.parent : status.process);
        if (changed)
            task_restore(tid, kin ? kin->own : step->base);
        if (kin)
            binding_undo(journal, kin, tid);
    }
    free(members.ids);
}

void undo_everything(struct journal *journal)
{
    undo_threads(journal);
    protect_none(journal);
    for (struct journal_step *step = journal->steps; step < journal->steps + JOURNAL_STEPS;
         step++) {
        if (step->state == STEP_LIVE)
            undo_inherited(journal, step, journal_list_members(journal, step));
        if (step->state != STEP_VACANT)
            weights_lift(journal, step);
    }
    weights_lift_scope(&journal->scope);
    knobs_restore(journal);
}

pid_t undo_isolation(void)
{
    if (access(LEDGER_PATH, F_OK) < 0)
        return -1;
    return helper_start(PROCESS_ISOLATE, 0, (char *[]){"0", "", "", NULL}, (int[]){-1});
}
