/* The answers to `cosched status`. */
#include "cosched/daemon/serve/parts.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COPY(to, from) snprintf(to, sizeof(to), "%s", from)

bool status_send_node(const struct books *books, int peer)
{
    const struct helpers *helpers = &books->acts->helpers;
    struct wire_node status = {wire_header(WIRE_NODE), .daemon_pid = getpid(),
                               .guard_pid = helpers->guard, .clerk_pid = helpers->clerk,
                               .release = COSCHED_VERSION};

    grid_describe(&books->facts->grid, &status);
    COPY(status.untraced, books->facts->attaching.failure.text);
    status.overflows = books->facts->sees ? observer_count_overflows(&books->facts->observer) : 0;
    COPY(status.unshrunk, books->unshrunk.text);
    status.isolated_cpus = books->plan->isolation.jobs;
    status.system_cpus = books->plan->isolation.system;
    if (books->plan->isolation.measures)
        COPY(status.unmoved, books->unmoved.text);
    return wire_send(peer, &status) == 0;
}

/* A step keeps its place in the journal, so a reader misses none when others end. */
static const struct step_books *find_visible(const struct books *books, uid_t uid, int32_t cursor)
{
    const struct step_books *step =
        cursor > 0 && cursor <= JOURNAL_STEPS ? books->steps[cursor - 1] : NULL;

    return step && step->plan->is_ready && (uid == 0 || uid == step->step->terms.uid) ? step : NULL;
}

static void describe(const struct step_books *step, const struct facts *facts,
                     struct wire_step *status)
{
    const struct admission *terms = &step->step->terms;
    const struct step_plan *plan = step->plan;
    enum wire_pause pause = plan->pauses.now;

    status->cursor = (int32_t)step->step->slot + 1;
    status->job_id = terms->job_id;
    status->step_id = terms->step_id;
    status->uid = terms->uid;
    status->threads = plan->census.threads;
    status->busy_threads = plan->census.busy;
    status->detached_threads = plan->census.detached;
    status->exempt_threads = plan->census.strayed + plan->census.limited;
    COPY(status->class_name, terms->class.name);
    COPY(status->state, pause == PAUSE_TRIAL                ? "trial"
                        : pause                             ? "paused"
                        : step_is_watched(step->step)       ? "watched"
                        : plan->standing == STANDING_WINDOW ? "window"
                                                            : "favored");
    COPY(status->reason, pause_cause(plan, pause, facts).text);
    status->pin = terms->class.pin;
    status->measures = terms->class.measures;
    status->balance = terms->class.balance;
    status->isolated = plan->placing.isolation.measures && !step->step->off.thrown;
    status->pinned_threads = plan->census.pinned;
    status->balanced_ranks = step->step->reporter_count;
    status->balance_changes = plan->balancing.balancer.changes;
    status->balance_retreats = plan->balancing.balancer.retreats;
    memcpy(status->spent_ns, step->totals.tally.spent_ns, sizeof(status->spent_ns));
    status->details = totals_details(step);
    status->noise = step->noise.kept.sums;
    status->flip_count = step->totals.flip_count;
    memcpy(status->flips, step->totals.flips, sizeof(status->flips));
}

bool status_send_step(const struct books *books, int peer, uid_t uid, int32_t cursor)
{
    struct wire_step status = {.header = wire_header(WIRE_STEP)};
    const struct step_books *next = NULL;

    for (cursor = (int32_t)ns_most(cursor, 0); !next && cursor < JOURNAL_STEPS;)
        next = find_visible(books, uid, ++cursor);
    if (next)
        describe(next, books->facts, &status);
    return wire_send(peer, &status) == 0;
}

static enum wire_why explain(const struct step_books *step, const struct thread *thread)
{
    const struct thread_plan *own = &step->plan->threads[thread->slot];

    if (step->plan->pauses.now)
        return WIRE_WHY_PAUSED;
    if (step_is_watched(step->step))
        return WIRE_WHY_WATCHED;
    if (thread->state != WIRE_ATTACHED)
        return WIRE_WHY_DETACHED;
    if (thread->is_limited || thread->has_strayed)
        return thread->is_limited ? WIRE_WHY_LIMITED : WIRE_WHY_STRAYED;
    if (thread->is_deferred)
        return WIRE_WHY_DEFERRED;
    if (step->plan->standing == STANDING_WINDOW)
        return WIRE_WHY_WINDOW;
    if (own->rescue_cpu)
        return WIRE_WHY_RESCUE;
    if (own->handicap && thread->reports &&
        step->acts->threads[thread->slot].level.kind == LEVEL_NICE)
        return WIRE_WHY_LIGHT;
    return own->role == ROLE_BUSY ? WIRE_WHY_BUSY : WIRE_WHY_HELPER;
}

static struct level spell_out(const struct thread_acts *thread, pid_t tid, struct level level)
{
    struct setting own = thread->record ? thread->record->own : (struct setting){0};

    if (!thread->record)
        task_get(tid, &own);
    return level.kind == LEVEL_OWN ? setting_level(own) : level;
}

static struct effort find_effort(const struct step *step, const struct thread *thread)
{
    for (size_t i = 0; thread->reports && i < step->reporter_count; i++)
        if (step->reporters[i].process == thread->tid)
            return step->reporters[i].effort;
    return (struct effort){0};
}

static void add_thread(struct wire_threads *page, const struct step_books *step,
                       const struct thread *thread)
{
    const struct thread_acts *acts = &step->acts->threads[thread->slot];
    struct level level = spell_out(acts, thread->tid, acts->level);
    struct level favored =
        spell_out(acts, thread->tid, plan_level_at(step->plan, thread, STANDING_FAVORED));
    struct observed_times then = step->threads[thread->slot].marks[0];
    struct effort effort = find_effort(step->step, thread);
    float elapsed_ns = (float)ns_most(effort.elapsed_ns, 1);

    page->favors[page->count] =
        (struct wire_favor){favored.kind, favored.value,
                            (float)(thread->sums.ran_ns - then.ran_ns) /
                                (float)ns_most(thread->sums.at_ns - then.at_ns, 1)};
    page->threads[page->count++] = (struct wire_thread){thread->tid,
                                                        thread->process,
                                                        level.kind,
                                                        level.value,
                                                        explain(step, thread),
                                                        (float)effort.computed_ns / elapsed_ns,
                                                        (float)effort.waited_ns / elapsed_ns};
}

bool status_send_threads(const struct books *books, int peer, uid_t uid,
                         const struct wire_get_threads *request)
{
    struct wire_threads page = {.header = wire_header(WIRE_THREADS)};
    const struct step_books *step = find_visible(books, uid, request->cursor);

    if (step)
        FOR_EACH_THREAD (thread, step->step)
            if (thread->tid > request->after && page.count < WIRE_MAX_THREADS)
                add_thread(&page, step, thread);
    return wire_send(peer, &page) == 0;
}
