#include "cosched/daemon/observe/events.h"

#include "cosched/daemon/observe/origins.h"
#include "cosched/daemon/observe/roster.h"
#include "cosched/daemon/observe/threads.h"
#include "cosched/linux/clock.h"

#define LEAST_EVENTS 2
#define RECENT_CHANGES 8

static void note_change(struct changes *changes, pid_t process)
{
    for (size_t i = 1; i <= RECENT_CHANGES && i <= changes->count; i++)
        if (changes->processes[changes->count - i] == process)
            return;
    changes->incomplete |= changes->count == ORDER_MAX_CHANGES;
    if (!changes->incomplete)
        changes->processes[changes->count++] = process;
}

static void note_rename(struct step *step, pid_t process)
{
    step->has_renames = true;
    for (size_t i = 0; i < step->count; i++)
        step->threads[i]->is_renamed |= step->threads[i]->process == process;
}

static void take(struct facts *facts, struct step *step, const struct observer_event *event)
{
    struct member member = facts->owners[event->ref];
    struct thread *thread = member.step == step ? step_find(step, member.thread->tid) : NULL;

    if (event->kind == EVENT_BIRTH || event->kind == EVENT_CLONE)
        roster_note_birth(facts, step, event);
    else if (event->kind == EVENT_EXEC)
        roster_note_exec(facts, step, event);
    else if (event->kind == EVENT_DOUBT)
        step->wants_list = true;
    else if (thread && event->kind == EVENT_RENAME)
        note_rename(step, thread->process);
    else if (thread && (event->kind == EVENT_BUSY || event->kind == EVENT_STRAYED))
        thread_read_cpus(step, thread);
    if (thread && event->kind == EVENT_BUSY)
        thread_read_limit(step, thread);
    facts->agenda.reviews |= event->kind == EVENT_BUSY || event->kind == EVENT_EXIT;
}

static void note_losses(struct facts *facts)
{
    const struct observed_node *node = facts->observer.node;

    for (size_t i = 0; node->lost_events != facts->lost_events && i < facts->step_count; i++)
        facts->steps[i]->wants_list = facts->agenda.reviews = facts->agenda.looks = true;
    facts->changes.incomplete |= node->changes_lost_until_ns > facts->events_read_ns;
    facts->lost_events = node->lost_events;
    facts->events_read_ns = facts->now_ns;
}

bool events_read(struct facts *facts)
{
    struct observer_event event;

    note_losses(facts);
    for (int count = 1; observer_next(&facts->observer, &event); count++) {
        if (event.kind == EVENT_CHANGE)
            note_change(&facts->changes, event.other);
        if (event.kind == EVENT_UNNAMED)
            origins_find(facts, event.ref);
        facts->agenda.reads_stalls |= event.kind == EVENT_STALLS;
        facts->agenda.looks |=
            event.kind == EVENT_WAIT || event.kind == EVENT_STALL || event.kind == EVENT_DONE;
        facts->heard_ref = event.kind == EVENT_WAIT ? event.ref : facts->heard_ref;
        facts->has_heard_block |= event.kind == EVENT_STALL && event.other == OBSERVED_BLOCKED;
        for (size_t i = 0; i < facts->step_count; i++)
            if (facts->steps[i]->tag == event.group)
                take(facts, facts->steps[i], &event);
        if (count >= LEAST_EVENTS && clock_now() > facts->agenda.until_ns)
            return false;
    }
    return true;
}
