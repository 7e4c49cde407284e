#include "cosched/daemon/observe/roster.h"

#include "cosched/daemon/observe/threads.h"
#include "cosched/linux/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LEAST_ENROLMENTS 2
#define MAX_ANCESTORS 16
#define AUDITS_PER_LIST 30 /* the event of a move to another cgroup may have been skipped */

/* Its pages are touched only as far as the step has threads. */
struct roster {
    size_t used; /* of the slots, ever */
    struct thread *vacant, *last_new;
    struct id_list members;
    size_t next_member;
    bool has_had_leavers; /* that live on outside the step */
    int audits;           /* since the last list */
    struct thread *sorted[STEP_MAX_THREADS];
    struct thread slots[STEP_MAX_THREADS];
};

bool roster_create(struct step *step)
{
    if (!(step->roster = calloc(1, sizeof(*step->roster))))
        return false;
    step->threads = step->roster->sorted;
    step->wants_list = true;
    return true;
}

static void disown(struct facts *facts, const struct thread *thread)
{
    if (thread->ref && facts->owners[thread->ref].thread == thread)
        facts->owners[thread->ref] = (struct member){0};
}

void roster_destroy(struct facts *facts, struct step *step)
{
    FOR_EACH_THREAD (thread, step)
        disown(facts, thread);
    free(step->roster->members.ids);
    free(step->roster);
}

void roster_begin_pass(struct step *step)
{
    struct roster *roster = step->roster;

    for (struct thread *next, *thread = step->first_gone; thread; thread = next) {
        next = thread->next_gone;
        thread->next_gone = roster->vacant;
        roster->vacant = thread;
    }
    step->first_new = step->first_gone = roster->last_new = NULL;
}

void roster_sweep(struct facts *facts, struct step *step)
{
    size_t kept = 0;

    for (size_t i = 0; i < step->count; i++) {
        struct thread *thread = step->threads[i];
        if (!thread->has_ended && !thread->has_left) {
            step->threads[kept++] = thread;
            continue;
        }
        disown(facts, thread);
        thread->next_gone = step->first_gone;
        step->first_gone = thread;
    }
    step->changes += kept != step->count;
    step->count = kept;
}

/* Gives the thread its record. False if it has ended, or if that has to be tried again. */
static bool meet(const struct facts *facts, struct step *step, struct thread *thread)
{
    if (!facts->sees)
        return true;
    unsigned ref = observer_meet(&facts->observer, thread->tid);
    const struct observed_task *task = observer_task(&facts->observer, ref);

    if (!task) {
        step->is_too_large |= errno == ENOSPC;
        step->wants_list |= errno == EAGAIN;
        return false;
    }
    thread->ref = ref;
    thread->id = task->id;
    thread->born_ns = task->born_ns;
    return task->state != OBSERVED_DEAD;
}

static void own(struct facts *facts, const struct step *step, const struct thread *thread)
{
    if (thread->ref)
        facts->owners[thread->ref] = (struct member){step, thread};
}

static struct thread *insert(struct step *step, struct thread found)
{
    struct roster *roster = step->roster;
    struct thread *thread = roster->vacant ? roster->vacant : &roster->slots[roster->used++];
    size_t i = step_position(step, found.tid);

    roster->vacant = roster->vacant ? roster->vacant->next_gone : NULL;
    *thread = found;
    thread->slot = thread - roster->slots;
    memmove(step->threads + i + 1, step->threads + i,
            (step->count++ - i) * sizeof(struct thread *));
    step->threads[i] = thread;
    *(roster->last_new ? &roster->last_new->next_new : &step->first_new) = thread;
    step->changes++;
    return roster->last_new = thread;
}

static void note_launch(struct step *step, pid_t process)
{
    struct thread *first = step_find_process(step, process);

    if (first && !first->launches) {
        first->launches = true;
        step->changes++;
    }
}

/* Whether we know the thread that has this tid now. One that had it before is dropped. */
static bool is_enrolled(struct facts *facts, struct step *step, pid_t tid)
{
    struct thread *thread = step_find(step, tid);

    if (!thread || (!thread->has_ended && thread_is_alive(facts, thread)))
        return thread;
    thread->has_ended = true;
    roster_sweep(facts, step);
    return false;
}

static void enrol(struct facts *facts, struct step *step, pid_t tid, pid_t process,
                  const struct thread *kin)
{
    const struct admission *terms = &step->terms;
    struct thread found = {tid, process, .is_original = !step->was_listed, .kin = kin};
    bool is_sibling = kin && kin->process == process;

    if (process == terms->membership.stepd || process == terms->membership.injector)
        return;
    step->is_too_large |= !step->roster->vacant && step->roster->used == STEP_MAX_THREADS;
    if (step->is_too_large || !meet(facts, step, &found))
        return;
    if (found.is_original && terms->flags & WIRE_REJOIN && facts->previous)
        found.recalled = journal_find(facts->previous, NULL, tid);
    found.state = found.recalled && !is_sibling        ? found.recalled->state
                  : kin                                ? kin->state
                  : terms->flags & WIRE_START_DETACHED ? WIRE_DETACHED
                                                       : WIRE_ATTACHED;
    found.is_limited = is_sibling && kin->is_limited;

    struct thread *thread = insert(step, found);
    own(facts, step, thread);
    thread_read_cpus(step, thread);
    thread_read_name(step, thread);
    if (!is_sibling)
        thread_read_limit(step, thread);
    if (kin && !is_sibling)
        note_launch(step, kin->process);
}

/* Without an event, we learn only which process has made it. */
static void enrol_stranger(struct facts *facts, struct step *step, pid_t tid, int depth)
{
    struct task_status status;

    if (!task_read_status(tid, &status)) {
        step->is_too_large |= errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        return;
    }
    pid_t maker = tid == status.process ? status.parent : status.process;
    if (depth < MAX_ANCESTORS && !step_find(step, maker) &&
        id_list_has(&step->roster->members, maker))
        enrol_stranger(facts, step, maker, depth + 1);
    enrol(facts, step, tid, status.process,
          maker == step->terms.membership.stepd ? NULL : step_find_process(step, maker));
}

void roster_note_birth(struct facts *facts, struct step *step, const struct observer_event *event)
{
    const struct observed_task *task = observer_task(&facts->observer, event->ref);
    struct member maker = facts->owners[event->other];
    const struct thread *kin = maker.step == step ? maker.thread : NULL;

    step->births++;
    if (kin && event->kind == EVENT_BIRTH)
        note_launch(step, kin->process);
    if (task->id != event->id || task->advice.group != step->tag || task->ending)
        return;
    pid_t tid = task->tid > 0 ? task->tid : observer_tid_of_newborn(&facts->observer, event->id);
    if (!tid)
        step->wants_list |= !task->ending;
    else if (is_enrolled(facts, step, tid))
        return;
    else if (kin)
        enrol(facts, step, tid, event->kind == EVENT_CLONE ? kin->process : tid, kin);
    else
        enrol_stranger(facts, step, tid, 0);
    /* Its maker may have left the step, and passed on the tag before we took that away. */
    step->wants_list |= !kin && step->roster->has_had_leavers;
}

void roster_note_exec(struct facts *facts, struct step *step, const struct observer_event *event)
{
    struct thread *caller = NULL;

    for (size_t i = 0; i < step->count && !caller; i++)
        caller = step->threads[i]->id == event->other ? step->threads[i] : NULL;
    step->wants_list |= !caller && event->other != event->id;
    if (caller && event->other != event->id) {
        /* It has taken over the tid of its process's first thread. */
        if (!is_enrolled(facts, step, caller->process))
            enrol(facts, step, caller->process, caller->process, caller);
        caller = step_find(step, caller->process);
    }
    if (!caller)
        return;
    step->changes += caller->launches;
    caller->launches = false;
    thread_read_name(step, caller);
    thread_read_limit(step, caller);
}

/* While a thread has no record, it may end unseen, and anybody's process may get its id. */
static bool is_still_descendant(const struct step *step, const struct thread *thread)
{
    pid_t stepd = step->terms.membership.stepd;
    struct task_status status;

    return thread->ref || getsid(thread->process) == getsid(stepd) ||
           (task_read_status(thread->process, &status) && status.parent == stepd);
}

struct id_list roster_members(const struct step *step)
{
    const struct membership *membership = &step->terms.membership;
    struct id_list members = {0};

    if (membership->kind == MEMBERSHIP_DESCENT) {
        FOR_EACH_THREAD (thread, step)
            if (is_still_descendant(step, thread))
                id_list_add(&members, thread->process);
        if (!step->was_listed)
            membership_add_children(membership->stepd, &members);
    }
    membership_list(membership, &members);
    return members;
}

static void begin_listing(struct facts *facts, struct step *step)
{
    struct roster *roster = step->roster;

    free(roster->members.ids);
    roster->members = roster_members(step);
    roster->next_member = roster->audits = 0;
    for (size_t i = 0; i < step->count; i++) {
        struct thread *thread = step->threads[i];
        thread->has_left =
            !roster->members.incomplete && !id_list_has(&roster->members, thread->tid);
        roster->has_had_leavers |= thread->has_left && thread_is_alive(facts, thread);
        thread->is_renamed = true;
    }
    roster_sweep(facts, step);
    step->is_too_large = roster->members.incomplete ||
                         (roster->members.count > STEP_MAX_THREADS && !step_is_watched(step));
    step->wants_list = false;
    step->is_listing = true;
}

/* Returns whether the observer did not follow it so far. */
static bool take_member(struct facts *facts, struct step *step, pid_t tid)
{
    if (!is_enrolled(facts, step, tid)) {
        enrol_stranger(facts, step, tid, 0);
        return step_find(step, tid);
    }
    struct thread *thread = step_find(step, tid);
    if (thread->ref || !facts->sees || !meet(facts, step, thread))
        return false;
    own(facts, step, thread);
    thread_read_cpus(step, thread);
    step->changes++;
    return true;
}

void roster_list(struct facts *facts, struct step *step)
{
    struct roster *roster = step->roster;
    bool is_held = !step->was_listed && !(step->terms.flags & WIRE_REJOIN);
    int taken = 0;

    step->wants_list |= facts->agenda.audits && ++roster->audits >= AUDITS_PER_LIST;
    if (step->wants_list && !step->is_listing)
        begin_listing(facts, step);
    if (!step->is_listing)
        return;
    while (roster->next_member < roster->members.count && !step->is_too_large) {
        if (taken >= LEAST_ENROLMENTS && clock_now() > facts->agenda.until_ns)
            return;
        if (take_member(facts, step, roster->members.ids[roster->next_member++])) {
            taken++;
            /* Until the observer follows it, it may give birth unseen. */
            step->wants_list |= facts->sees && !is_held && !step->is_listed;
        }
    }
    free(roster->members.ids);
    roster->members = (struct id_list){0};
    step->is_listing = false;
    step->is_listed = step->was_listed = !(is_held && step->wants_list);
    step->changes++;
}

void roster_forget_records(const struct facts *facts, struct step *step)
{
    for (size_t i = 0; i < step->count; i++) {
        step->threads[i]->has_ended |= !thread_is_alive(facts, step->threads[i]);
        step->threads[i]->ref = 0;
    }
    step->is_listed = step->is_listing = false;
    step->wants_list = true;
}
