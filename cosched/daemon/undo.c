#include "cosched/daemon/undo.h"

#include "cosched/daemon/binding.h"
#include "cosched/daemon/isolation/isolation.h"
#include "cosched/daemon/protect.h"
#include "cosched/daemon/yield.h"

#include <stdlib.h>

void undo_realtime(struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++) {
        const struct journal_thread *record = &journal->threads[i];
        struct setting now;
        /* The id may be in use again, but hardly by a thread that bears all our marks. */
        if (record->tid && record->changed && task_get(record->tid, &now) &&
            setting_raised_by(now, &journal->steps[record->step % JOURNAL_STEPS].class))
            task_restore(record->tid, record->own);
    }
}

static void undo_threads(struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++) {
        struct journal_thread *record = &journal->threads[i];
        if (!record->tid || (!record->changed && !record->given_cpus))
            continue;
        if (task_born_by(record->tid, record->seen_ticks)) {
            if (record->changed)
                task_restore(record->tid, record->own);
            binding_undo(journal, record, record->tid);
        }
        record->changed = false;
    }
}

static bool of_step(const struct journal *journal, const struct journal_thread *record,
                    const struct journal_step *step)
{
    return record->tid && record->step == step - journal->steps;
}

void undo_list_members(const struct journal *journal, const struct journal_step *step,
                       struct id_list *members)
{
    for (size_t i = 0; step->membership.kind == MEMBERSHIP_DESCENT && i < JOURNAL_THREADS; i++) {
        const struct journal_thread *record = &journal->threads[i];
        struct task_status status;
        if (of_step(journal, record, step) && task_born_by(record->tid, record->seen_ticks) &&
            task_read_status(record->tid, &status))
            id_list_add(members, status.process);
    }
    membership_list(&step->membership, members);
}

static const struct journal_thread *find(const struct journal *journal,
                                         const struct journal_step *step, pid_t tid)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++) {
        const struct journal_thread *record = &journal->threads[(tid + i) % JOURNAL_THREADS];
        if (record->tid == tid && of_step(journal, record, step))
            return record;
    }
    return NULL;
}

void undo_inherited(const struct journal *journal, const struct journal_step *step)
{
    struct id_list members = {0};

    undo_list_members(journal, step, &members);
    for (size_t i = 0; i < members.count; i++) {
        pid_t tid = members.ids[i];
        struct task_status status;
        struct setting now;
        if (!task_get(tid, &now))
            continue;
        /* A raised thread changes its id when it calls exec() beside other threads. */
        bool inherited =
            setting_shows(now, step->class.unfavored) || setting_shows(now, step->class.favored);
        bool unrecorded =
            (inherited || class_places_threads(&step->class)) && !find(journal, step, tid);
        bool changed = setting_raised_by(now, &step->class) || (inherited && unrecorded);
        if (!(changed || unrecorded) || !task_read_status(tid, &status) ||
            status.process == step->membership.stepd)
            continue;
        const struct journal_thread *kin =
            find(journal, step, status.process == tid ? status.parent : status.process);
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
    protect_undo(journal);
    for (struct journal_step *step = journal->steps; step < journal->steps + JOURNAL_STEPS;
         step++) {
        if (step->state == STEP_LIVE)
            undo_inherited(journal, step);
        if (step->state != STEP_VACANT)
            yield_lift(journal, step);
    }
    isolation_undo_in_background();
}
