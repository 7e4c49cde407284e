/*
 * Among many nodes, one always has long work, and the whole job waits for each window of that one.
 * So windows close on such work for as long as it can still be done in time.
 */
#include "cosched/daemon/decide/rules.h"

/* One node would only lose the same time later, and a trial would lose it in its plain blocks. */
bool holding_is_for(const struct admission *terms)
{
    return terms->class.elastic && level_is_realtime(terms->class.favored) &&
           !(terms->flags & (WIRE_ONE_NODE | WIRE_TRIAL));
}

static bool can_wait(const struct step_plan *step, const struct facts *facts,
                     const struct queued *queued, int64_t margin_ns)
{
    int64_t limit_ns = step->step->terms.policy.starvation_limit_ns;

    return queued_lateness(queued, facts->now_ns) + timetable_until_window(step, facts->grid_ns) +
               (queued_has_napped(queued, facts->now_ns) ? UNSEEN_LATENESS_NS : margin_ns) <
           (limit_ns ? ns_least(limit_ns, ELASTIC_LATEST_NS) : ELASTIC_LATEST_NS);
}

static bool can_all_wait(const struct step_plan *step, const struct facts *facts, int64_t margin_ns)
{
    FOR_EACH_QUEUED (queued, facts)
        if (queued_is_outranked(queued) && queued->task.state != OBSERVED_ASLEEP &&
            queued->task.state != OBSERVED_DEAD &&
            CPU_ISSET(queued->task.cpu, &step->step->terms.cpus) &&
            !can_wait(step, facts, queued, margin_ns))
            return false;
    return true;
}

bool holding_is_allowed(const struct step_plan *step, const struct facts *facts)
{
    return step->holds_work && can_all_wait(step, facts, ELASTIC_MARGIN_NS);
}

/* An open window may yet finish it. Half the margin is left for closing one. */
bool holding_accounts_for(const struct step_plan *step, const struct facts *facts,
                          const struct queued *late)
{
    return step->holds_work && !queued_has_napped(late, facts->now_ns) &&
           (step->standing == STANDING_WINDOW ||
            can_wait(step, facts, late, ELASTIC_MARGIN_NS / 2));
}

/* Work that even its last, whole window has not finished will come again, and needs whole ones. */
void holding_review(struct step_plan *step, struct plan *plan, const struct facts *facts)
{
    step->holds_work &= step->pauses.now != PAUSE_STARVATION;
    if (step->holds_work && step->standing == STANDING_FAVORED && !facts->agenda.surveys &&
        !can_all_wait(step, facts, ELASTIC_MARGIN_NS / 2))
        plan->timetable.survey_ns = facts->now_ns;
}
