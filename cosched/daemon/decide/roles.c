/* Telling a step's busy threads from its helpers, and the level that each should have. */
#include "cosched/daemon/decide/rules.h"

#define BETWEEN_SAMPLES_NS (25 * NS_PER_MS)

/* New threads all start on their maker's CPU, so waiting counts; but not in a window. */
static void note_eagerness(struct step_plan *step, const struct thread *thread, int64_t now_ns)
{
    struct thread_plan *own = &step->threads[thread->slot];
    struct observed_times lately = thread->lately;
    unsigned before = own->eager_samples;

    if (step->standing == STANDING_WINDOW || now_ns - own->sampled_ns < BETWEEN_SAMPLES_NS)
        return;
    own->sampled_ns = now_ns;
    own->eager_samples = role_ran_busy(lately.ran_ns + lately.waited_ns, lately.at_ns)
                             ? before + (before < STEADY_SAMPLES)
                             : 0;
    step->changes += own->eager_samples != before;
}

static void review(struct step_plan *step, const struct thread *thread, int64_t now_ns)
{
    struct thread_plan *own = &step->threads[thread->slot];
    struct observed_times lately = thread->lately;
    int64_t since_ns = now_ns - lately.at_ns, wanted_ns = lately.ran_ns;
    enum role before = own->role;

    if (thread->is_deferred) {
        step->changes += before != ROLE_HELPER || own->eager_samples || !own->is_measured;
        *own = (struct thread_plan){ROLE_HELPER, true, .was_busy = own->was_busy};
        return;
    }
    if (lately.at_ns < OBSERVER_STRETCH_NS)
        return;
    if (step->placing.places)
        note_eagerness(step, thread, now_ns);
    /* Threads that spin on sched_yield() share their CPU, so their waiting counts too. */
    bool was_favored = step->standing == STANDING_FAVORED && step->standing_since_ns <= since_ns &&
                       step->lowered_ns <= since_ns;
    if ((was_favored || step_is_watched(step->step)) && wanted_ns >= lately.at_ns / 16)
        wanted_ns += lately.waited_ns;
    /* Reviews come on the grid, where a thread that a timer wakes may be awake every time. */
    bool is_eager =
        thread->is_awake && role_ran_busy(lately.ran_ns + lately.waited_ns, lately.at_ns);
    own->role = role_next(before, wanted_ns, lately.at_ns, is_eager);
    own->was_busy |= role_ran_busy(wanted_ns, lately.at_ns);
    step->changes += own->role != before || !own->is_measured;
    own->is_measured = true;
}

void roles_review(struct step_plan *step, int64_t now_ns)
{
    const struct step *facts = step->step;

    step->changes += step->facts_read != facts->changes;
    step->facts_read = facts->changes;
    /* A task is there to compute; of a later thread we know nothing, and a helper cannot hang. */
    for (const struct thread *thread = facts->first_new; thread; thread = thread->next_new)
        step->threads[thread->slot] =
            (struct thread_plan){.role = thread_is_task(facts, thread) ? ROLE_BUSY : ROLE_HELPER};
    if (facts->is_reviewed)
        FOR_EACH_THREAD (thread, facts)
            review(step, thread, now_ns);
}

/* The observer tells when a helper turns busy, so only what it cannot tell needs another review. */
static bool is_unsettled(const struct step_plan *step, const struct thread_plan *own)
{
    if (!own->is_measured)
        return own->role == ROLE_BUSY || step->placing.places;
    return step->placing.places &&
           own->eager_samples != (own->role == ROLE_BUSY ? STEADY_SAMPLES : 0);
}

void roles_count(struct step_plan *step)
{
    struct census census = {0};

    if (step->changes_counted == step->changes)
        return;
    FOR_EACH_THREAD (thread, step->step) {
        const struct thread_plan *own = &step->threads[thread->slot];
        census.threads++;
        census.busy += own->role == ROLE_BUSY;
        census.detached += thread->state != WIRE_ATTACHED;
        census.strayed += thread->has_strayed && !thread->is_limited;
        census.limited += thread->is_limited;
        census.ending += thread->is_ending;
        census.unsettled += is_unsettled(step, own);
        census.pinned += step->placing.places && !step->placing.is_undone &&
                         step->placing.places[thread->slot].is_pinned;
    }
    step->census = census;
    step->changes_counted = step->changes;
}

struct level plan_level_at(const struct step_plan *step, const struct thread *thread,
                           enum standing standing)
{
    const struct thread_plan *own = &step->threads[thread->slot];
    enum role role = own->turn ? own->turn == TURN_HAS ? ROLE_HELPER : ROLE_BUSY : own->role;
    struct level level = class_level(&step->step->terms.class,
                                     thread_is_scheduled(thread) ? standing : STANDING_OUT, role);

    /* An idle thread pre-empts nobody, so a rank's helper would wait out each slice of the rank. */
    if (level.kind == LEVEL_IDLE && role == ROLE_HELPER &&
        (own->turn || (thread->tid != thread->process && step->census.busy)))
        level.kind = LEVEL_OWN;
    if (level.kind == LEVEL_NICE && thread->reports)
        level.value = (int)ns_least(level.value + own->handicap, LEVEL_WEAKEST_NICE);
    return level;
}

struct level plan_level(const struct step_plan *step, const struct thread *thread)
{
    const struct thread_plan *own = &step->threads[thread->slot];
    bool is_lowered = own->rescue_cpu && step->standing == STANDING_FAVORED;

    return plan_level_at(step, thread, is_lowered ? own->rescue_level : step->standing);
}
