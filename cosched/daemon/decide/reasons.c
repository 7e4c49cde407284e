/* The rules of docs/rescue.md: whether a job may be waiting for a task of the system's. */
#include "cosched/daemon/decide/rules.h"

/* With a blocked thread, which may well be waiting for a device. Each rescue in vain lengthens it.
 */
#define PATIENCE_GROWS 4

bool reasons_is_proven(const struct task_memo *memo, int64_t now_ns)
{
    return memo->proven_ns && now_ns - memo->proven_ns < OBSERVER_LEARNED_NS;
}

static bool is_pressing(const struct task_memo *memo, const struct queued *queued, int64_t now_ns)
{
    /* The observer learns who takes a step's output only from our first look at that. */
    return queued->task.is_pressing && now_ns >= memo->quiet_until_ns &&
           !(memo->takes_output && queued->task.cause == CAUSE_JOB);
}

/* The thread of a favored step that has been blocked for longest, but through no window; or NULL.
 */
const struct queued *reasons_find_blocked(const struct plan *plan, const struct facts *facts)
{
    const struct queued *found = NULL;

    FOR_EACH_QUEUED (queued, facts)
        if (queued->member.step && queued->task.state == OBSERVED_BLOCKED &&
            facts->now_ns - queued->task.sums.at_ns < OBSERVER_REQUEST_NS &&
            standing_may_yield(plan->steps[queued->member.step->slot]) &&
            (!found || queued->task.sums.at_ns < found->task.sums.at_ns))
            found = queued;
    return found;
}

static int64_t patience_now(const struct waits *waits, int64_t now_ns)
{
    return now_ns < waits->patient_until_ns ? waits->patience_ns : PATIENCE_NS;
}

void reasons_lengthen_patience(struct waits *waits, int64_t now_ns)
{
    waits->patience_ns = PATIENCE_GROWS * patience_now(waits, now_ns);
    waits->patient_until_ns = now_ns + OBSERVER_LEARNED_NS;
}

struct rescue_reason reasons_find(const struct plan *plan, const struct queued *blocked,
                                  const struct queued *queued, int64_t now_ns)
{
    const struct task_memo *memo = &plan->memos[queued->ref];
    const struct observed_task *task = &queued->task;
    bool has_asker = queued->asker.thread;
    int64_t due_ns =
        task->asked_ns + (task->asked_ns == memo->beat.last_ns ? memo->beat.delay_ns : 0);

    if ((has_asker && queued->asker_state == OBSERVED_BLOCKED) ||
        (blocked && reasons_is_proven(memo, now_ns)))
        return (struct rescue_reason){RULE_SLEPT_FOR, 0};
    if (is_pressing(memo, queued, now_ns))
        return (struct rescue_reason){RULE_PRESSING, due_ns};
    if (has_asker && observed_is_slept_for(task, queued->asker_state) &&
        now_ns >= memo->quiet_until_ns)
        return (struct rescue_reason){RULE_SLEPT_FOR, due_ns};
    if (!blocked)
        return (struct rescue_reason){RULE_NONE, 0};
    const struct waits *waits = &plan->steps[blocked->member.step->slot]->waits;
    return (struct rescue_reason){RULE_OVERDUE,
                                  blocked->task.sums.at_ns + patience_now(waits, now_ns)};
}
