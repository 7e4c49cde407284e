/* Where yielding does not pay, a step runs plain until the job's dealings with the system subside.
 */
#include "cosched/daemon/decide/rules.h"

#define LOSS_SHARE 5 /* of a second */
#define SHORTEST_ASIDE_NS (500 * NS_PER_MS)

bool aside_is_too_much(struct loss *loss, int64_t lost_ns, int64_t now_ns)
{
    if (now_ns - loss->since_ns > NS_PER_S)
        *loss = (struct loss){.since_ns = now_ns};
    if ((loss->lost_ns += lost_ns) <= NS_PER_S / LOSS_SHARE)
        return false;
    *loss = (struct loss){0};
    return true;
}

void aside_begin(struct step_plan *step, struct named_task task, int64_t now_ns)
{
    step->pauses.held_up_by = task;
    hold_extend(&step->pauses.held_up, now_ns, SHORTEST_ASIDE_NS);
}

void aside_note_loss(struct step_plan *step, int64_t lost_ns, int64_t now_ns)
{
    if (aside_is_too_much(&step->waits.loss, lost_ns, now_ns))
        aside_begin(step, step->waits.last, now_ns);
}

/*
 * Each survey asks whether a rescue would be under way just now, so frequent requests keep the step
 * aside and rare ones do not. Without rescues, any request since the last survey would hold it up.
 */
static bool would_yield(const struct plan *plan, const struct step *step,
                        const struct queued *queued, int64_t now_ns)
{
    const struct observed_task *task = &queued->task;
    int64_t since_ns = now_ns - (step->terms.class.rescue ? LINGER_NS : SURVEY_NS);
    /* One that has waited through a whole survey may not be there at all. */
    bool is_at_work = task->state == OBSERVED_RUNNING ||
                      task->sums.at_ns > (queued_is_awake(queued) ? now_ns - SURVEY_NS : since_ns);

    if (!queued_is_outranked(queued) || !CPU_ISSET(task->cpu, &step->terms.cpus))
        return false;
    return task->proven_ns > since_ns ||
           (is_at_work && reasons_find(plan, NOT_BLOCKED, queued, now_ns).rule);
}

void aside_review(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts) {
        struct hold *hold = &plan->steps[step->slot]->pauses.held_up;
        if (facts->now_ns < hold->until_ns)
            FOR_EACH_QUEUED (queued, facts)
                if (would_yield(plan, step, queued, facts->now_ns))
                    hold_extend(hold, facts->now_ns, SHORTEST_ASIDE_NS);
    }
}
