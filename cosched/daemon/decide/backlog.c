/* The work that was waiting when a window opened: whether it is done. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/decide/rules.h"

/* In a window, a task that really waits gets its CPU by the next tick of the timer. */
#define UNSERVED_NS (12 * NS_PER_MS)

/* Each look adds some real-time time itself, so less than this cannot be waited for. */
#define LEAST_COUNTED_NS (250 * NS_PER_US)

/* Work that has arrived since is left out, as on a large node there always is some. */
static bool is_owed(const struct queued *queued, const struct step *step, int64_t opened_ns)
{
    return queued_is_outranked(queued) && queued->task.work_ns <= opened_ns &&
           CPU_ISSET(queued->task.cpu, &step->terms.cpus);
}

/* One whose running we have missed must not hold every window open. */
static bool is_at_work(const struct facts *facts, const struct queued *queued, int64_t opened_ns)
{
    const struct cpu_queue *queue = &facts->queues.cpus[queued->task.cpu];

    return queued_is_awake(queued) &&
           (facts->now_ns - ns_most(queue->stirred_ns, opened_ns) < UNSERVED_NS ||
            queue->serves_system);
}

static bool is_detached_and_awake(const struct queued *queued, const struct step *step)
{
    const struct thread *thread = queued->member.thread;

    return queued->member.step == step && queued_is_awake(queued) && !thread->is_deferred &&
           (thread->state != WIRE_ATTACHED || thread->is_limited);
}

/* After one long piece of work that its own timer has started, a task's sleep is its end. */
static bool may_await_reply(const struct queued *queued, int64_t opened_ns)
{
    const struct observed_task *task = &queued->task;

    return task->state == OBSERVED_BLOCKED || task->woken_ns > task->work_ns ||
           (task->state == OBSERVED_ASLEEP && task->sums.at_ns < opened_ns + ELASTIC_LINGER_NS);
}

static bool has_detached_work(const struct step_plan *step, const struct facts *facts)
{
    FOR_EACH_QUEUED (queued, facts)
        if (is_detached_and_awake(queued, step->step))
            return true;
    return false;
}

/* When the work on the step's CPUs can count as done, which may be past; or when to look again. */
static int64_t find_end(const struct step_plan *step, struct plan *plan, const struct facts *facts)
{
    int64_t opened_ns = step->windows.opened_ns, done_ns = 0;
    int64_t later_ns = facts->now_ns + ELASTIC_LINGER_NS;

    FOR_EACH_QUEUED (queued, facts) {
        const struct observed_task *task = &queued->task;
        if (!is_owed(queued, step->step, opened_ns))
            continue;
        bool works = is_at_work(facts, queued, opened_ns);
        if (works && !may_await_reply(queued, opened_ns)) {
            plan->awaited_ns = ns_most(plan->awaited_ns, opened_ns);
            return facts->now_ns + UNSERVED_NS;
        }
        if (works)
            done_ns = later_ns;
        else if (!queued_is_awake(queued) && task->sums.at_ns >= opened_ns)
            done_ns =
                ns_most(done_ns, may_await_reply(queued, opened_ns) ? observed_resumes_by(task)
                                                                    : task->sums.at_ns);
    }
    /* A task that waits for a device may well be done before its time is up. */
    return ns_least(done_ns, later_ns);
}

/* Whether the last window has ended on a task that it had served, and that had not once slept. */
static bool is_left(const struct step_plan *step, const struct facts *facts)
{
    int64_t opened_ns = step->windows.ended_ns;

    FOR_EACH_QUEUED (queued, facts)
        if (is_owed(queued, step->step, opened_ns) && queued_is_awake(queued) &&
            queued->task.woken_ns <= opened_ns && queued->task.sums.at_ns >= opened_ns &&
            queued->member.step != step->step)
            return true;
    return false;
}

/* The kernel's reserve is each CPU's own, and takes our time and Protect's for the job's. */
static void count_realtime(struct step_plan *step, const struct facts *facts)
{
    struct windows *windows = &step->windows;
    bool is_new = step->marks.opened_ns != windows->opened_ns;
    int64_t most_ns = 0;

    step->marks.opened_ns = windows->opened_ns;
    FOR_EACH_CPU (cpu, &step->step->terms.cpus) {
        if (is_new)
            step->marks.cpus[cpu] = facts->queues.cpus[cpu].realtime_ns;
        most_ns = ns_most(most_ns, facts->queues.cpus[cpu].realtime_ns - step->marks.cpus[cpu]);
    }
    if (windows->totals.floor_ns && most_ns >= windows->realtime_ns + LEAST_COUNTED_NS)
        windows->realtime_ns = most_ns;
}

void backlog_review(struct step_plan *step, struct plan *plan, const struct facts *facts)
{
    struct windows *windows = &step->windows;
    int64_t opened_ns = windows->opened_ns, done_ns = 0;
    bool is_held = false;

    if (windows->ended_ns)
        windows_judge(windows, is_left(step, facts));
    if (!step->step->terms.class.elastic || !opened_ns || step->phase.favored)
        return;
    count_realtime(step, facts);
    if (facts->now_ns < windows_floor_end(windows))
        return;
    if (has_detached_work(step, facts)) {
        done_ns = facts->now_ns + ELASTIC_LINGER_NS;
    } else {
        done_ns = find_end(step, plan, facts);
        is_held = done_ns > windows_held_end(windows) && holding_is_allowed(step, facts);
    }
    if (windows_try_closing(windows, &step->phase, is_held ? windows_held_end(windows) : done_ns,
                            facts->grid_ns, facts->now_ns) &&
        is_held)
        windows->ended_ns = opened_ns;
}
