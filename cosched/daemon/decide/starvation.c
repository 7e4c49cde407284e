/* Finding work of the system's that does not fit into the windows, and so falls ever more behind.
 */
#include "cosched/daemon/decide/rules.h"

#define CAUGHT_UP_NS (500 * NS_PER_MS) /* a survey can fall between two of a script's programs */

static void review(struct step_plan *plan, const struct step *step, const struct facts *facts)
{
    struct pauses *pauses = &plan->pauses;
    const struct job_class *class = &step->terms.class;
    const struct queued *cause = NULL;
    int64_t late_ns = 0;
    bool is_only_held = true;

    FOR_EACH_QUEUED (queued, facts) {
        if (!queued->late_ns || !CPU_ISSET(queued->task.cpu, &step->terms.cpus))
            continue;
        late_ns = ns_most(late_ns, queued->late_ns);
        is_only_held &= holding_accounts_for(plan, facts, queued);
        /* By its lateness when it last ran, as one that never runs is only stuck behind others. */
        if (!cause || queued->task.late_ns > cause->task.late_ns)
            cause = queued;
    }
    if (cause && late_ns > ns_most(OBSERVER_BEHIND_NS, 2 * class->schedule.period_ns) &&
        level_is_realtime(class->favored)) {
        pauses->starved = name_task(cause);
        pauses->starved_ns = late_ns;
        pauses->is_only_held = is_only_held;
        pauses->starved_until_ns = facts->now_ns + CAUGHT_UP_NS;
    } else if (facts->now_ns >= pauses->starved_until_ns) {
        pauses->starved = (struct named_task){0};
        pauses->starved_ns = 0;
    }
}

void starvation_review(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts)
        review(plan->steps[step->slot], step, facts);
}
