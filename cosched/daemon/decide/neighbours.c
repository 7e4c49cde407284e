/* A step is not favored while a task of another job wants one of its CPUs. */
#include "cosched/daemon/decide/rules.h"

#define SHORTEST_ASIDE_NS NS_PER_S

/* Steps that are favored alike stand as equals, and can only crowd each other. */
static bool is_neighbour(const struct plan *plan, const struct queued *queued,
                         const struct step *step)
{
    struct member member = queued->member;

    if (!member.step)
        return queued->job_id && queued->job_id != step->terms.job_id;
    const struct step_plan *its = plan->steps[member.step->slot];
    struct level level =
        plan_level_at(its, member.thread, its->pauses.now ? STANDING_OUT : STANDING_FAVORED);
    return member.step->terms.job_id != step->terms.job_id && !member.thread->is_deferred &&
           !level_is_realtime(level);
}

static bool is_awake_on(const struct facts *facts, const struct step *step, int cpu)
{
    FOR_EACH_QUEUED_ON (queued, facts, cpu)
        if (queued->member.step == step && queued_is_awake(queued) &&
            thread_is_scheduled(queued->member.thread))
            return true;
    return false;
}

/* Unbound jobs may meet on a CPU for a moment, so a pause begins only for one that was kept
 * waiting. */
static bool wants_cpu(const struct queued *queued, bool is_aside, int64_t now_ns)
{
    if (!queued_is_awake(queued) && now_ns - queued->task.sums.at_ns > SURVEY_NS)
        return false;
    return is_aside || queued->waited_lately_ns >= OBSERVER_SLICE_NS;
}

void neighbours_review(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts) {
        struct pauses *pauses = &plan->steps[step->slot]->pauses;
        if (level_rank(step->terms.class.favored) <= 0)
            continue;
        FOR_EACH_QUEUED (queued, facts) {
            if (!is_neighbour(plan, queued, step) ||
                !wants_cpu(queued, facts->now_ns < pauses->neighbour.until_ns, facts->now_ns) ||
                !is_awake_on(facts, step, queued->task.cpu))
                continue;
            plan->memos[queued->ref].is_neighbour = true;
            pauses->shared_cpu = queued->task.cpu;
            hold_extend(&pauses->neighbour, facts->now_ns, SHORTEST_ASIDE_NS);
        }
    }
}
