/* Why a step runs as it would without cosched, for the time being. */
#include "cosched/daemon/decide/rules.h"

#define SLOW_FLIPS_TO_PAUSE 6     /* one may be an accident */
#define COSTLY_NS (10 * NS_PER_S) /* the cause may as well be the machine's as the step's */

#define SHORTEST_HOLD_NS (100 * NS_PER_MS)
#define LONGEST_HOLD_NS (8 * NS_PER_S)

/* A step's start has room for more births than BIRTHS_A_SECOND. */
#define FIRST_BIRTHS 256
#define FIRST_BIRTHS_A_CPU 16
#define BIRTHS_AFTER_A_PAUSE 32

/* A cause that is back soon after its pause had not gone, so the next pause is longer. */
void hold_extend(struct hold *hold, int64_t now_ns, int64_t shortest_ns)
{
    if (!hold->length_ns || now_ns - hold->until_ns > OBSERVER_REQUEST_NS)
        hold->length_ns = shortest_ns;
    else if (now_ns >= hold->until_ns)
        hold->length_ns = ns_least(2 * hold->length_ns, LONGEST_HOLD_NS);
    hold->until_ns = now_ns + hold->length_ns;
}

static void note_flips(struct pauses *pauses, const struct step *step, int64_t now_ns)
{
    const struct schedule *schedule = &step->terms.class.schedule;

    if (step->count < pauses->costly_threads * 2 / 3)
        pauses->costly_until_ns = 0;
    if (pauses->flips_judged == step->outcome.flips)
        return;
    bool is_slow = step->outcome.last_two_flips_ns * schedule_flips_per_period(schedule) / 2 >
                   schedule->period_ns * FLIP_BUDGET_PERCENT / 100;
    pauses->flips_judged = step->outcome.flips;
    pauses->slow_flips = is_slow ? pauses->slow_flips + 1 : 0;
    if (pauses->slow_flips == SLOW_FLIPS_TO_PAUSE) {
        pauses->costly_threads = step->count;
        pauses->costly_until_ns = now_ns + COSTLY_NS;
        pauses->slow_flips -= 2; /* so that two more bring it back */
    }
}

static void note_births(struct pauses *pauses, const struct step *step, int64_t now_ns)
{
    int64_t cost_ns = NS_PER_S / BIRTHS_A_SECOND;

    if (!step->births || now_ns < pauses->churn.until_ns)
        return;
    int64_t depth_ns = cost_ns * (FIRST_BIRTHS + FIRST_BIRTHS_A_CPU * CPU_COUNT(&step->terms.cpus));
    if (!bucket_spend(&pauses->births, step->births * cost_ns, depth_ns, now_ns))
        return;
    hold_extend(&pauses->churn, now_ns, SHORTEST_HOLD_NS);
    pauses->births = (struct bucket){0};
    bucket_spend(&pauses->births, depth_ns - BIRTHS_AFTER_A_PAUSE * cost_ns, depth_ns,
                 pauses->churn.until_ns);
}

static bool needs_clock(const struct admission *terms)
{
    return !(terms->flags & WIRE_ONE_NODE) &&
           (schedule_flips(&terms->class.schedule) || terms->flags & (WIRE_TRIAL | WIRE_GC));
}

static enum wire_pause find_pause(const struct step_plan *each, const struct plan *plan,
                                  const struct facts *facts)
{
    const struct step *step = each->step;
    const struct pauses *pauses = &each->pauses;
    int64_t limit_ns = step->terms.policy.starvation_limit_ns;

    if (step->is_suspended)
        return PAUSE_SUSPENDED;
    if (step->off.thrown)
        return PAUSE_OFF;
    if (!facts->sees || !step->is_listed || (facts->rests && !each->trial.is_plain))
        return PAUSE_BLIND;
    if (step_is_watched(step))
        return PAUSE_NONE;
    if (step->outcome.is_denied)
        return PAUSE_DENIED;
    if (step->stepd_is_stopped)
        return PAUSE_STEPD_STOPPED;
    if (pauses->is_displaced || services_keep_waiting(plan, facts, step))
        return PAUSE_DISPLACED;
    if (step->is_too_large || step->outcome.is_unsaved)
        return PAUSE_TOO_MANY;
    if (facts->now_ns < pauses->costly_until_ns)
        return PAUSE_COSTLY;
    if (!facts->grid.gate.open && needs_clock(&step->terms))
        return PAUSE_CLOCK;
    if (facts->now_ns < pauses->neighbour.until_ns)
        return PAUSE_NEIGHBOUR;
    if (limit_ns && pauses->starved_ns &&
        ((pauses->starved_ns + UNSEEN_LATENESS_NS >= limit_ns && !pauses->is_only_held) ||
         pauses->now == PAUSE_STARVATION))
        return PAUSE_STARVATION;
    if (facts->now_ns < pauses->held_up.until_ns)
        return PAUSE_HELD_UP;
    if ((!each->follows_births || step->was_unfollowed) && !each->trial.is_plain)
        return PAUSE_CHURN;
    if (facts->now_ns < ns_most(pauses->crowded.until_ns, pauses->spinning.until_ns))
        return PAUSE_CROWDED;
    return each->trial.is_plain ? PAUSE_TRIAL : PAUSE_NONE;
}

/* Each birth costs a wake-up, but a new thread may inherit a place or a detached state from us. */
static bool can_leave_births(const struct step_plan *step)
{
    return step->trial.wants_rest && !step->placing.places && !step->full_weight_until_ns;
}

void pauses_review(struct step_plan *step, const struct plan *plan, const struct facts *facts)
{
    struct pauses *pauses = &step->pauses;

    note_flips(pauses, step->step, facts->now_ns);
    note_births(pauses, step->step, facts->now_ns);
    if (pauses->is_crowded)
        hold_extend(&pauses->crowded, facts->now_ns, SHORTEST_HOLD_NS);
    bool follows_births =
        step_is_watched(step->step) || (facts->now_ns >= pauses->churn.until_ns &&
                                        !step->step->is_too_large && !can_leave_births(step));
    step->changes += follows_births != step->follows_births;
    step->follows_births = follows_births;
    pauses->now = find_pause(step, plan, facts);
}
