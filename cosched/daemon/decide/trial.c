/* When a trial has the class off, and when its plain blocks can do without the observer. */
#include "cosched/daemon/decide/rules.h"

#define AFTER_WAKING_NS (100 * NS_PER_MS)
#define SHORTEST_REST_NS                                                                           \
    (900 * NS_PER_MS) /* the kernel may take that long to detach the programs */

void trial_prepare_plan(struct step_plan *step, const struct facts *facts)
{
    const struct admission *terms = &step->step->terms;
    int64_t origin_ns = terms->details.trial.origin_ns;

    if (terms->flags & WIRE_TRIAL)
        step->trial.blocks = blocks_make(terms->class.schedule.period_ns,
                                         origin_ns > 0 ? origin_ns : facts->grid_ns);
    step->trial.next_ns = INT64_MAX;
}

/*
 * Once a window has closed, the class defers work into the next period. A block that began without
 * such work, and left its own to a plain block, would flatter the class. So it is back before the
 * block begins, for a window that closes when the last one did.
 */
static int64_t find_return(const struct step_plan *step)
{
    const struct job_class *class = &step->step->terms.class;
    const struct block *block = &step->trial.block;

    if (!class->elastic || !schedule_flips(&class->schedule))
        return block->end_ns;
    int64_t opens_ns = schedule_span(&class->schedule, block->end_ns - 1).start_ns;
    int64_t least_ns =
        elastic_opening(&class->schedule, step->windows.totals.floor_ns, opens_ns).least_ns;
    int64_t return_ns = opens_ns + ns_most(step->trial.window_ns - least_ns, 0);

    return ns_least(ns_most(return_ns, block->to_ns + AFTER_WAKING_NS), block->end_ns);
}

void trial_follow_blocks(struct step_plan *step, const struct facts *facts)
{
    struct trial_plan *trial = &step->trial;
    int64_t grid_ns = facts->grid_ns;

    trial->is_plain = trial->wants_rest = false;
    if (!trial->blocks.unit_ns)
        return;
    if (trial->block.has_class)
        trial->window_ns = step->windows.totals.last_ns;
    if (grid_ns < trial->block.start_ns || grid_ns >= trial->block.end_ns)
        trial->block = blocks_at(&trial->blocks, grid_ns);

    const struct block *block = &trial->block;
    bool class_follows = !block->has_class && blocks_at(&trial->blocks, block->end_ns).has_class;
    int64_t waking_ns = class_follows ? block->to_ns : block->end_ns;
    int64_t return_ns = class_follows ? find_return(step) : block->end_ns;
    trial->is_plain = !block->has_class && grid_ns < return_ns;
    trial->wants_rest = !block->has_class && grid_ns < waking_ns;
    trial->next_ns = facts->now_ns - grid_ns +
                     (trial->wants_rest ? waking_ns
                      : trial->is_plain ? return_ns
                                        : block->end_ns);
}

static bool only_accompanies(const struct step *step)
{
    return step->terms.step_id == WIRE_BATCH_STEP || step->terms.flags & WIRE_BESIDE;
}

/* A job's script and its tools would keep the observer at work in the plain blocks of its ranks. */
static const struct step_plan *find_leader(const struct plan *plan, const struct facts *facts,
                                           const struct step *step)
{
    if (only_accompanies(step) && !step_is_watched(step))
        FOR_EACH_STEP (other, facts)
            if (other->terms.job_id == step->terms.job_id && other->terms.flags & WIRE_TRIAL &&
                !only_accompanies(other))
                return plan->steps[other->slot];
    return plan->steps[step->slot];
}

void trial_follow_leaders(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts) {
        struct trial_plan *trial = &plan->steps[step->slot]->trial;
        const struct trial_plan *leader = &find_leader(plan, facts, step)->trial;
        trial->follows = leader != trial;
        trial->is_plain = leader->is_plain;
        trial->wants_rest = leader->wants_rest;
    }
}

/* Where another job needs the observer, a plain job would have it beside it too. */
void trial_review_rest(struct plan *plan, const struct facts *facts)
{
    bool is_wanted = false, is_allowed = facts->sees && plan->observer_may_rest &&
                                         !services_observer_is_changing(plan, facts);

    FOR_EACH_STEP (step, facts) {
        const struct step_plan *each = plan->steps[step->slot];
        is_wanted |=
            plan_is_at_rest(each) && !each->trial.follows &&
            (plan->observer_rests || each->trial.next_ns - facts->now_ns > SHORTEST_REST_NS);
        is_allowed &= plan_is_at_rest(each) || step_is_dormant(step);
    }
    plan->observer_rests = is_wanted && is_allowed;
}
