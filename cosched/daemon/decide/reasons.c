/* The rules of docs/rescue.md: whether a job may be waiting for a task of the system's. */
#include "cosched/daemon/decide/rules.h"

#define PATIENCE_GROWS 4

bool reasons_is_proven(const struct task_memo *memo, int64_t now_ns)
{
    return memo->proven_ns && now_ns - memo->proven_ns < OBSERVER_LEARNED_NS;
}

/*
 * A blocked thread may well be waiting for a device. So it gets twice as long as it has just been
 * blocked for no task's sake, and ever longer after each rescue in vain.
 */
static int64_t find_overdue_time(const struct queued *blocked, int64_t tried_ns)
{
    const struct observed_task *thread = &blocked->task;
    int64_t since_ns = thread->sums.at_ns;
    bool has_habit = blocked->member.step && since_ns - thread->spell_to_ns < OBSERVER_REQUEST_NS &&
                     thread->proven_ns < thread->spell_to_ns;
    int64_t habit_ns = has_habit ? 2 * (thread->spell_to_ns - thread->spell_from_ns) : 0;

    return since_ns +
           ns_most(ns_most(PATIENCE_NS, habit_ns), PATIENCE_GROWS * (tried_ns - since_ns));
}

static bool blocks_job(const struct plan *plan, const struct queued *queued)
{
    return queued->member.step ? queued->task.state == OBSERVED_BLOCKED &&
                                     standing_may_yield(plan->steps[queued->member.step->slot])
                               : observed_blocks_job(&queued->task);
}

/* One that has slept through a window is not waiting for any task here. */
int64_t reasons_find_overdue_time(const struct plan *plan, const struct facts *facts)
{
    int64_t due_ns = NOT_BLOCKED;

    FOR_EACH_QUEUED (queued, facts)
        if (blocks_job(plan, queued) &&
            facts->now_ns - queued->task.sums.at_ns < OBSERVER_REQUEST_NS)
            due_ns = ns_least(due_ns, find_overdue_time(queued, plan->rescue.tried_ns));
    return due_ns;
}

struct rescue_reason reasons_find(const struct plan *plan, int64_t overdue_ns,
                                  const struct queued *queued, int64_t now_ns)
{
    const struct task_memo *memo = &plan->memos[queued->ref];
    const struct observed_task *task = &queued->task;
    bool has_asker = queued->asker.thread;
    int64_t due_ns =
        task->asked_ns + (task->asked_ns == memo->beat.last_ns ? memo->beat.delay_ns : 0);

    if ((has_asker && queued->asker_state == OBSERVED_BLOCKED) ||
        (overdue_ns != NOT_BLOCKED && reasons_is_proven(memo, now_ns)))
        return (struct rescue_reason){RULE_SLEPT_FOR, 0};
    if (observed_is_pressing(task) && now_ns >= memo->quiet_until_ns)
        return (struct rescue_reason){RULE_PRESSING, due_ns};
    if (has_asker && observed_is_slept_for(task, queued->asker_state) &&
        now_ns >= memo->quiet_until_ns)
        return (struct rescue_reason){RULE_SLEPT_FOR, due_ns};
    return (struct rescue_reason){overdue_ns == NOT_BLOCKED ? RULE_NONE : RULE_OVERDUE, overdue_ns};
}
