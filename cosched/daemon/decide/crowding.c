/* Finding the steps whose busy threads, with those of other steps, outnumber their CPUs. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/decide/rules.h"

#include <string.h>

static bool takes_part(const struct step_plan *step)
{
    return level_is_realtime(step->step->terms.class.favored) &&
           (!plan_is_interrupted(step) || step->pauses.now == PAUSE_CROWDED);
}

/* The CPUs of which it needs one to itself, or NULL. */
static const cpu_set_t *needs(const struct step_plan *step, const struct thread *thread)
{
    const struct thread_plan *own = &step->threads[thread->slot];

    if (!takes_part(step) || own->role != ROLE_BUSY || !own->is_measured || thread->is_ending ||
        !thread_is_scheduled(thread))
        return NULL;
    return step->placing.places ? &step->placing.places[thread->slot].cpus : &thread->cpus;
}

static void add_name(struct crowd *crowd, const char name[OBSERVER_NAME_SIZE])
{
    for (int i = 0; i < CROWD_NAMES; i++) {
        if (crowd->named[i].count && strcmp(crowd->named[i].name, name) != 0)
            continue;
        memcpy(crowd->named[i].name, name, OBSERVER_NAME_SIZE);
        crowd->named[i].count++;
        return;
    }
    crowd->others++;
}

/* `all` counts the busy threads of every step on the crowded CPUs. */
static void name_crowd(struct step_plan *step, const cpu_set_t *crowded, int all)
{
    struct crowd crowd = {.strangers = all, .cpus = CPU_COUNT(crowded)};

    FOR_EACH_THREAD (thread, step->step) {
        const cpu_set_t *cpus = needs(step, thread);
        if (cpus && cpus_overlap(cpus, crowded)) {
            add_name(&crowd, thread->name);
            crowd.strangers--;
        }
    }
    if ((step->pauses.is_crowded = crowd.strangers < all))
        step->pauses.crowd = crowd;
}

static void find_crowded(struct plan *plan, const struct facts *facts)
{
    static const cpu_set_t *masks[JOURNAL_THREADS];
    cpu_set_t crowded;
    size_t count = 0;

    FOR_EACH_STEP (step, facts)
        FOR_EACH_THREAD (thread, step)
            if (count < JOURNAL_THREADS && (masks[count] = needs(plan->steps[step->slot], thread)))
                count++;
    role_find_crowding(masks, count, &crowded);
    int all = 0;
    for (size_t i = 0; CPU_COUNT(&crowded) && i < count; i++)
        all += cpus_overlap(masks[i], &crowded);
    FOR_EACH_STEP (step, facts) {
        plan->steps[step->slot]->pauses.is_crowded = false;
        if (all)
            name_crowd(plan->steps[step->slot], &crowded, all);
    }
}

/* Only a review makes a thread busy, and the answer is dear, so births wait for the next. */
void crowding_review(struct plan *plan, const struct facts *facts)
{
    uint64_t digest = 0;

    FOR_EACH_STEP (step, facts)
        digest = digest * 1000003 + ((uint64_t)step->tag << 32) +
                 2ULL * plan->steps[step->slot]->changes + takes_part(plan->steps[step->slot]);
    if (digest == plan->crowding_digest || !facts->agenda.reviews)
        return;
    find_crowded(plan, facts);
    plan->crowding_digest = digest;
}
