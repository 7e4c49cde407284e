/* What the steps need of the clerk: the observer, a smaller reserve, and isolation. */
#include "cosched/daemon/decide/decide.h"
#include "cosched/daemon/decide/rules.h"

#include <stdlib.h>

#define OBSERVER_LINGERS_NS (5 * NS_PER_S) /* for the job's next step, or for another attempt */

bool decide_start(struct plan *plan, bool expects_step, int64_t now_ns)
{
    plan->timetable.flip_ns = INT64_MAX;
    plan->observer_wanted_until_ns = expects_step ? now_ns + OBSERVER_LINGERS_NS : 0;
    return (plan->memos = calloc(1 + OBSERVER_TASKS, sizeof(*plan->memos)));
}

static bool observer_has_failed(const struct plan *plan, const struct facts *facts)
{
    return plan->observer && plan->observer == facts->attaching.number && !facts->sees;
}

/* Each new step gets an attempt of its own. */
void services_note_step(struct plan *plan, const struct facts *facts)
{
    if (observer_has_failed(plan, facts))
        plan->observer = 0;
}

/* The process that holds an observer which can rest keeps a capability, so only a trial gets one.
 */
static bool has_trial_alone(const struct facts *facts)
{
    const struct step *tried = NULL;

    FOR_EACH_STEP (step, facts)
        if (step->terms.flags & WIRE_TRIAL && !step_is_dormant(step))
            tried = step;
    FOR_EACH_STEP (step, facts)
        if (tried && step->terms.job_id != tried->terms.job_id && !step_is_dormant(step) &&
            !(step->terms.flags & WIRE_TRIAL))
            return false;
    return tried;
}

static void review_observer(struct plan *plan, const struct facts *facts)
{
    bool is_needed = false, should_rest = has_trial_alone(facts);

    FOR_EACH_STEP (step, facts) {
        struct step_plan *each = plan->steps[step->slot];
        is_needed |= !step_is_dormant(step);
        if (!step_is_dormant(step) && !each->is_ready && observer_has_failed(plan, facts))
            each->refusal = facts->attaching.failure;
    }
    if (facts->step_count || facts->off.thrown)
        plan->observer_wanted_until_ns = is_needed ? facts->now_ns + OBSERVER_LINGERS_NS : 0;
    if (facts->now_ns >= plan->observer_wanted_until_ns) {
        plan->observer = 0;
    } else if (!plan->observer || (should_rest && !plan->observer_may_rest) ||
               (is_needed && observer_has_failed(plan, facts) &&
                facts->now_ns > plan->observer_ordered_ns + OBSERVER_LINGERS_NS)) {
        plan->observer = ++plan->observer_count;
        plan->observer_may_rest = should_rest;
        plan->observer_ordered_ns = facts->now_ns;
    }
}

static bool guard_is_answered(const struct plan *plan, const struct facts *facts)
{
    return plan->shrinking.number && plan->shrinking.number == facts->shrinking.number;
}

static void review_reserve(struct plan *plan, const struct facts *facts)
{
    struct shrinking *shrinking = &plan->shrinking;
    bool shrinks = false, lifts = false;

    FOR_EACH_STEP (step, facts) {
        shrinks |= step->terms.class.shrinks && !step_is_dormant(step);
        lifts |= step->terms.class.lifts && !step_is_dormant(step);
    }
    if (shrinks != !!shrinking->number || lifts != shrinking->lifts) {
        shrinking->lifts = lifts;
        shrinking->number = shrinks ? ++shrinking->count : 0;
    }
    bool is_shrunk = guard_is_answered(plan, facts) && !*facts->shrinking.failure.text;
    FOR_EACH_STEP (step, facts)
        windows_set_floor(&plan->steps[step->slot]->windows, &step->terms.class,
                          class_floor(&step->terms.class, facts->stock_floor_ns, is_shrunk));
}

bool services_observer_is_changing(const struct plan *plan, const struct facts *facts)
{
    return plan->observer && plan->observer != facts->attaching.number;
}

/* The kernel may allow a step no real-time priority until its throttling is lifted. */
bool services_keep_waiting(const struct plan *plan, const struct facts *facts,
                           const struct step *step)
{
    return step->terms.class.lifts && !step_is_dormant(step) && !guard_is_answered(plan, facts);
}

void services_review(struct plan *plan, const struct facts *facts)
{
    review_observer(plan, facts);
    review_reserve(plan, facts);
    plan->isolation = (struct isolation_plan){0};
    FOR_EACH_STEP (step, facts)
        if (!step_is_dormant(step))
            plan_add(&plan->isolation, &plan->steps[step->slot]->placing.isolation);
}
