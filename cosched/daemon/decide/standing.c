/* Where a step stands: favored, in a window, or out of its schedule. Fit for the flip path. */
#include "cosched/daemon/decide/rules.h"

#define AFTER_DETACHING_NS (50 * NS_PER_MS)

static enum standing follow_schedule(struct step_plan *step, const struct facts *facts)
{
    if (windows_follow(&step->windows, &step->step->terms.class, &step->phase, step->pauses.now,
                       facts->grid_ns, facts->now_ns))
        return STANDING_WINDOW;
    return step->pauses.now || step_is_watched(step->step) ? STANDING_OUT : STANDING_FAVORED;
}

static int64_t find_due_time(const struct step_plan *step, const struct facts *facts)
{
    if (step->windows.is_closed)
        return facts->grid_ns - (facts->now_ns - step->windows.look_ns);
    return step->step->terms.class.elastic && step->standing == STANDING_WINDOW
               ? step->windows.opening.start_ns
               : step->phase.boundary_ns;
}

/* Where an elastic window has closed, the span's nominal start changes no level. */
static void foresee_span(struct step_plan *step, const struct facts *facts)
{
    step->foreseen = (struct span){0};
    if (!step->windows.is_closed || step->windows.next_ns < step->phase.next_ns ||
        step->phase.next_ns < step->phase.rest_until_ns)
        return;
    int64_t start_ns = facts->grid_ns + (step->phase.next_ns - facts->now_ns);
    struct span span = schedule_span(&step->step->terms.class.schedule, start_ns);
    if (span.favored && span.start_ns == start_ns)
        step->foreseen = span;
}

/* So we sleep through it, and take it to have come as it was foreseen. */
static void enter_foreseen_span(struct step_plan *step)
{
    const struct job_class *class = &step->step->terms.class;

    step->span_since_ns = step->phase.next_ns;
    phase_advance(&step->phase, &class->schedule, step->foreseen.start_ns, step->span_since_ns);
    windows_follow(&step->windows, class, &step->phase, false, step->foreseen.start_ns,
                   step->span_since_ns);
}

void standing_review(struct step_plan *step, struct plan *plan, const struct facts *facts)
{
    if (step->foreseen.favored && facts->now_ns >= step->phase.next_ns)
        enter_foreseen_span(step);
    phase_advance(&step->phase, &step->step->terms.class.schedule, facts->grid_ns, facts->now_ns);
    pauses_review(step, plan, facts);
    /* What the job has waited for as a plain one may come to light later, and is not our doing. */
    if (step->standing == STANDING_OUT)
        step->waits.booked_ns = facts->now_ns;
    step->is_ready |= step->step->is_listed && !services_keep_waiting(plan, facts, step->step) &&
                      (step_is_dormant(step->step) || !services_observer_is_changing(plan, facts));
    if (facts->agenda.looks) {
        backlog_review(step, plan, facts);
        holding_review(step, plan, facts);
    }

    enum standing standing = follow_schedule(step, facts);
    foresee_span(step, facts);
    if (standing == step->standing)
        return;
    step->standing = standing;
    step->standing_since_ns = facts->now_ns;
    step->flip_due_ns = find_due_time(step, facts);
}

bool standing_may_yield(const struct step_plan *step)
{
    return step->step->terms.class.rescue && plan_is_realtime(step);
}

void standing_weigh(struct step_plan *step, int64_t now_ns)
{
    const struct census *census = &step->census;
    bool may = step->standing == STANDING_WINDOW || plan_is_realtime(step);

    /* Whoever is out of the schedule would be weighed down with the group. */
    may &= !census->detached && !census->strayed && !census->limited && !step->out_for_rescues;
    /* So would slurmstepd, which is all that the user waits for once the tasks have ended. */
    may &= census->threads > census->ending;
    /* A process that detaches again and again should not cost a write each time. */
    if (census->detached)
        step->full_weight_until_ns = now_ns + AFTER_DETACHING_NS;
    step->weighs_little = may && now_ns >= step->full_weight_until_ns;
}
