#include "cosched/daemon/observe/observe.h"

#include "cosched/daemon/observe/efforts.h"
#include "cosched/daemon/observe/events.h"
#include "cosched/daemon/observe/origins.h"
#include "cosched/daemon/observe/queues.h"
#include "cosched/daemon/observe/roster.h"
#include "cosched/daemon/observe/stalls.h"
#include "cosched/daemon/observe/strangers.h"
#include "cosched/daemon/observe/threads.h"
#include "cosched/linux/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(OBSERVER_GROUPS == JOURNAL_STEPS && OBSERVER_CPUS == CPU_SETSIZE &&
                   OBSERVER_MAPS <= NEWS_MAX_FDS && OBSERVER_REPLY_NS == ELASTIC_LINGER_NS &&
                   OBSERVER_BUSY_PERCENT == ROLE_BUSY_PERCENT,
               "the observer keeps to our limits");
_Static_assert(sizeof(struct observed_task) == 256,
               "each cache line more takes 2 MiB on every node");

bool observe_start(struct facts *facts)
{
    facts->owners = calloc(1 + OBSERVER_TASKS, sizeof(*facts->owners));
    facts->strangers = calloc(1 + OBSERVER_TASKS, sizeof(*facts->strangers));
    facts->queues.all = calloc(MAX_QUEUED, sizeof(*facts->queues.all));
    facts->off = switch_read(0);
    facts->stock_floor_ns = throttle_is_scaled() ? RESERVE_WINDOW_NS : STOCK_FLOOR_NS;
    return facts->owners && facts->strangers && facts->queues.all && origins_start(facts) &&
           stalls_start(facts);
}

void observe_dead_daemon(struct facts *facts, const struct journal *journal, int64_t until_ns)
{
    facts->previous = journal;
    facts->rejoins_until_ns = until_ns;
}

static void read_switch(const struct facts *facts, struct step *step)
{
    step->off = facts->off.thrown ? facts->off : switch_read(step->terms.job_id);
}

struct step *observe_add_step(struct facts *facts, const struct admission *terms, unsigned slot)
{
    struct step *step = calloc(1, sizeof(*step));

    if (!step || !roster_create(step)) {
        free(step);
        return NULL;
    }
    step->terms = *terms;
    step->slot = slot;
    step->tag =
        (facts->step_serial++ % (UINT32_MAX / OBSERVER_GROUPS) + 1) * OBSERVER_GROUPS + slot;
    snprintf(step->label, sizeof(step->label), "%u.%s", terms->job_id,
             wire_step_name(terms->step_id).text);
    facts->off = switch_read(0);
    read_switch(facts, step);
    return facts->steps[facts->step_count++] = step;
}

void observe_remove_step(struct facts *facts, const struct step *leaving)
{
    for (size_t i = 0; i < facts->step_count; i++) {
        struct step *step = facts->steps[i];
        if (step != leaving)
            continue;
        facts->steps[i] = facts->steps[--facts->step_count];
        facts->queues.count = 0;
        efforts_end(step);
        roster_destroy(facts, step);
        free(step);
        return;
    }
}

void observe_suspensions(struct facts *facts)
{
    for (size_t i = 0; i < facts->step_count; i++) {
        struct step *step = facts->steps[i];
        step->is_suspended =
            step->count && membership_is_suspended(&step->terms.membership, step->threads[0]->tid);
    }
}

bool observe_policy(struct facts *facts, const struct node_policy *policy, struct problem *problem)
{
    if (!grid_configure(&facts->grid, policy, problem))
        return false;
    facts->policy = *policy;
    return true;
}

static void forget_records(struct facts *facts)
{
    for (size_t i = 0; i < facts->step_count; i++) {
        FOR_EACH_THREAD (thread, facts->steps[i])
            facts->owners[thread->ref] = (struct member){0};
        roster_forget_records(facts, facts->steps[i]);
        /* For a step that is only starting, the clerk has yet to look at all processes anyway. */
        facts->changes.incomplete |= facts->steps[i]->count > 0;
    }
    facts->queues.count = facts->lost_events = facts->stalls.cpus_left = 0;
    origins_forget(facts);
}

void observe_close_observer(struct facts *facts)
{
    if (facts->observer.node) {
        forget_records(facts);
        observer_close(&facts->observer);
    }
    facts->sees = false;
}

static void hear_of_observer(struct facts *facts, struct observer_result result, const int *fds)
{
    if (*result.failure.text) {
        facts->sees = false;
    } else {
        forget_records(facts);
        if (facts->observer.node)
            observer_close(&facts->observer);
        if (!(facts->sees = observer_open(&facts->observer, fds)))
            problem_set(&result.failure, "coschedd cannot map the observer's records: %m");
    }
    if (!facts->sees && strcmp(result.failure.text, facts->attaching.failure.text) != 0)
        log_line(LOG_WARNING, "no step can be co-scheduled: %s", result.failure.text);
    facts->attaching = result;
}

void observe_news(struct facts *facts, const struct news *news, const int fds[NEWS_MAX_FDS])
{
    if (news->kind == NEWS_PTP4L_EXITED)
        facts->grid.ptp4l_trouble = news->cause;
    if (news->kind == NEWS_OBSERVER)
        hear_of_observer(facts, news->observer, fds);
    if (news->kind == NEWS_SHRINKING)
        facts->shrinking = news->shrinking;
    if (news->kind == NEWS_ORIGINS)
        origins_hear(facts, &news->origins);
}

bool observe_outcome(struct step *step, struct outcome outcome, const struct id_list *rebound)
{
    bool is_news = outcome.is_denied != step->outcome.is_denied ||
                   outcome.is_unsaved != step->outcome.is_unsaved;

    step->outcome = outcome;
    for (size_t i = 0; i < rebound->count; i++) {
        struct thread *thread = step_find(step, rebound->ids[i]);
        if (thread)
            thread_read_cpus(step, thread);
    }
    return is_news;
}

static void read_switches(struct facts *facts)
{
    facts->off = switch_read(0);
    for (size_t i = 0; i < facts->step_count; i++)
        read_switch(facts, facts->steps[i]);
}

static void poll_node(struct facts *facts)
{
    struct task_status status;

    grid_poll(&facts->grid);
    observe_suspensions(facts);
    for (size_t i = 0; i < facts->step_count; i++) {
        struct step *step = facts->steps[i];
        step->stepd_is_stopped = task_read_status(step->terms.membership.stepd, &status) &&
                                 (status.state == 'T' || status.state == 't');
        step->wants_list |= step->is_too_large;
    }
}

/* Whether the observer tells of the step's births. */
static bool is_followed(const struct facts *facts, const struct step *step)
{
    return facts->sees && facts->observer.node->groups[step->slot].is_followed;
}

static bool may_call(const struct caller *caller, const struct step *step)
{
    return caller && (caller->uid == step->terms.uid || caller->uid == 0);
}

static void hear_caller(struct step *step, struct caller *caller)
{
    static const enum wire_state asked[] = {
        [WIRE_DETACH] = WIRE_DETACHED, [WIRE_ATTACH] = WIRE_ATTACHED, [WIRE_HOLD] = WIRE_HELD};
    bool changes_state = caller->request >= WIRE_DETACH && caller->request <= WIRE_HOLD;

    for (size_t i = 0; i < step->count; i++) {
        struct thread *thread = step->threads[i];
        if (thread->process != caller->pid)
            continue;
        if (changes_state && thread->state != WIRE_HELD) {
            thread->state = asked[caller->request];
            step->changes++;
        }
        caller->step = step;
        caller->state = thread->state;
    }
    if (caller->step == step && caller->request == WIRE_EFFORT && step->terms.class.balance &&
        caller->uid == step->terms.uid && efforts_add(step, caller->pid, caller->fd))
        caller->fd = -1;
}

static void observe_step(struct facts *facts, struct step *step, struct caller *caller)
{
    /* Children born so far take the state that their process has had until now. */
    step->wants_list |= may_call(caller, step) && !is_followed(facts, step) &&
                        (caller->request != WIRE_PROGRESS || !step_find_process(step, caller->pid));
    if (facts->agenda.reviews && facts_tell_states(facts))
        threads_review(facts, step);
    if (step->is_reviewed)
        roster_sweep(facts, step);
    if (facts->sees && !step->is_listed && !step->is_listing)
        strangers_meet_parent(facts, step);
    /* Without the observer, only a list tells which of a running step's threads are gone. */
    if (facts->sees || step->off.thrown || may_call(caller, step) || step->is_listing ||
        step->was_listed)
        roster_list(facts, step);
    if (facts->agenda.reads_efforts)
        efforts_read(step);
    if (!may_call(caller, step) || caller->step)
        return;
    hear_caller(step, caller);
    if (!caller->step && step->is_listing)
        caller->state = WIRE_UNKNOWN_YET;
}

static void begin_pass(struct facts *facts, struct agenda agenda)
{
    if (facts->agenda.audits)
        facts->changes.count = facts->changes.incomplete = 0;
    facts->agenda = agenda;
    facts->rests = facts->sees && __atomic_load_n(&facts->observer.node->rests, __ATOMIC_ACQUIRE);
    facts->heard_ref = facts->has_heard_block = 0;
    facts->stalls.count = facts->inquiry.count = 0;
    facts->grid_ns = grid_read(&facts->grid);
    facts->now_ns = facts->grid.now.monotonic_ns;
    for (size_t i = 0; i < facts->step_count; i++) {
        struct step *step = facts->steps[i];
        roster_begin_pass(step);
        step->births = step->is_reviewed = step->has_efforts = 0;
        /* What was born while the observer did not tell of it is found once it does again. */
        step->wants_list |= is_followed(facts, step) && step->was_unfollowed;
        step->was_unfollowed = facts->sees && step->is_listed && !is_followed(facts, step);
    }
}

void observe(struct facts *facts, struct agenda agenda, struct caller *caller)
{
    begin_pass(facts, agenda);
    if (agenda.flips)
        return;
    if (agenda.polls || agenda.reads_switches)
        read_switches(facts);
    if (agenda.polls)
        poll_node(facts);
    bool is_behind = facts->sees && !events_read(facts);
    if (facts->sees) /* before the threads that have ended are swept away */
        stalls_read(facts);
    if (agenda.reads_steal)
        stalls_read_steal(facts);
    if (caller)
        caller->state =
            is_behind || facts->now_ns < facts->rejoins_until_ns ? WIRE_UNKNOWN_YET : WIRE_OUTSIDE;
    for (size_t i = 0; i < facts->step_count; i++)
        observe_step(facts, facts->steps[i], is_behind ? NULL : caller);

    facts->grid_ns = grid_read(&facts->grid);
    facts->now_ns = facts->grid.now.monotonic_ns;
    facts->agenda.looks &= facts_tell_states(facts);
    facts->agenda.surveys &= facts_tell_states(facts);
    if (facts->agenda.looks) {
        queues_read(facts);
        strangers_review(facts);
    }
}
