/*
 * When a job may be waiting for a task of the system's that stands behind a favored thread, the
 * threads on that CPU are lowered until the task is done.
 */
#include "cosched/daemon/decide/rules.h"

/* At the window's level the job gets nothing beside a busy service, so it then takes its own. */
#define LONG_RESCUE_NS (20 * NS_PER_MS)

struct look {
    struct plan *plan;
    const struct facts *facts;
    int64_t now_ns, overdue_ns;
};

static void look_by(struct look *look, int64_t at_ns)
{
    look->plan->timetable.look_ns = ns_least(look->plan->timetable.look_ns, at_ns);
}

static void count_cpus(struct rescue *rescue, struct step_plan *step, int change, int64_t now_ns)
{
    struct waits *waits = &step->waits;

    if (waits->rescued_cpus) {
        waits->totals.rescued_ns += now_ns - waits->rescued_since_ns;
        aside_note_loss(step, now_ns - waits->rescued_since_ns, now_ns);
    } else {
        waits->totals.count++;
    }
    waits->rescued_cpus += change;
    waits->rescued_since_ns = now_ns;
    rescue->cpu_count += change;
}

/* Returns the step of a thread that is awake on that CPU and is lowered now, or NULL. */
static struct step_plan *lower_holders(struct look *look, int cpu)
{
    struct step_plan *found = NULL;

    FOR_EACH_QUEUED_ON (queued, look->facts, cpu) {
        struct member member = queued->member;
        struct step_plan *step = member.step ? look->plan->steps[member.step->slot] : NULL;
        if (!step || !queued_is_awake(queued) || !standing_may_yield(step) ||
            !thread_is_scheduled(member.thread))
            continue;
        struct thread_plan *own = &(found = step)->threads[member.thread->slot];
        if (own->rescue_cpu)
            continue;
        own->rescue_cpu = cpu + 1;
        own->rescue_level =
            level_is_realtime(member.step->terms.class.unfavored) ? STANDING_OUT : STANDING_WINDOW;
        step->rescue_changes++;
    }
    return found;
}

/* For the next request, or the task's next turn. A long rescue is looked at less often. */
static int64_t linger(const struct look *look, const struct rescued_cpu *cpu)
{
    return ns_least(ns_most((look->now_ns - cpu->since_ns) / 4, LINGER_NS), OBSERVER_SLICE_NS);
}

static void begin(struct look *look, const struct queued *queued, enum rescue_rule rule)
{
    const struct observed_task *task = &queued->task;
    struct step_plan *step = lower_holders(look, task->cpu);

    /* An asker that sleeps has made way by itself, but to hear of that costs as much as a rescue.
     */
    if (!step && queued->asker.step && queued->ref == look->facts->heard_ref &&
        CPU_ISSET(task->cpu, &queued->asker.step->terms.cpus))
        step = look->plan->steps[queued->asker.step->slot];
    if (!step || !standing_may_yield(step))
        return;
    if (rule == RULE_OVERDUE)
        look->plan->rescue.tried_ns = look->now_ns;
    look->plan->rescue.cpus[task->cpu] =
        (struct rescued_cpu){step,
                             look->now_ns,
                             look->now_ns + (rule == RULE_OVERDUE ? PATIENCE_NS / 2 : LINGER_NS),
                             rule,
                             name_task(queued),
                             .waited_ns = look->now_ns - task->woken_ns};
    step->waits.last = name_task(queued);
    count_cpus(&look->plan->rescue, step, 1, look->now_ns);
}

/* If a task does not run though its CPU is free, an event was skipped, and it may not be there. */
static bool stays_put(const struct look *look, const struct observed_task *task)
{
    const struct cpu_queue *queue = &look->facts->queues.cpus[task->cpu];
    int64_t since_ns = ns_most(look->plan->rescue.cpus[task->cpu].since_ns, queue->stirred_ns);

    return task->state == OBSERVED_WAITING && !queue->serves_system &&
           look->now_ns - since_ns > LONG_RESCUE_NS / 2;
}

static void prolong(struct look *look, const struct queued *queued, enum rescue_rule rule)
{
    const struct observed_task *task = &queued->task;
    struct rescued_cpu *cpu = &look->plan->rescue.cpus[task->cpu];
    int64_t busy_ns = queued_is_awake(queued) ? look->now_ns : task->sums.at_ns;

    if (stays_put(look, task))
        look->plan->memos[queued->ref].doubted_until_ns = 2 * look->now_ns - task->sums.at_ns;
    else if (rule != RULE_OVERDUE)
        cpu->until_ns = ns_most(cpu->until_ns, busy_ns + linger(look, cpu));
}

/* If the wake-up of a task with pressing work was skipped, it waits for its CPU unseen. */
static bool may_wait_unseen(const struct look *look, const struct queued *queued)
{
    const struct observed_task *task = &queued->task;

    return observed_blocks_job(task) ||
           (task->state == OBSERVED_ASLEEP && observed_is_pressing(task) &&
            !task->advice.is_quiet && queued->ref != look->facts->heard_ref &&
            look->now_ns - task->sums.at_ns < SURVEY_NS);
}

static void consider(struct look *look, const struct queued *queued)
{
    const struct task_memo *memo = &look->plan->memos[queued->ref];
    struct rescue_reason reason = reasons_find(look->plan, look->overdue_ns, queued, look->now_ns);
    bool waits = queued->task.state == OBSERVED_WAITING;

    if (look->overdue_ns != NOT_BLOCKED && may_wait_unseen(look, queued) &&
        !look->plan->rescue.cpus[queued->task.cpu].step) {
        reason = (struct rescue_reason){RULE_OVERDUE, look->overdue_ns};
        waits = true;
    }
    /* The asker that slept for a task has woken by the time that this is done. */
    if (!reason.rule && queued->task.cause == CAUSE_JOB && !queued_is_awake(queued) &&
        reasons_is_proven(memo, look->now_ns))
        reason.rule = RULE_SLEPT_FOR;
    if (!reason.rule)
        return;
    int64_t due_ns = ns_most(reason.due_ns, memo->doubted_until_ns);
    if (look->now_ns < due_ns) {
        if (waits)
            look_by(look, due_ns);
    } else if (look->plan->rescue.cpus[queued->task.cpu].step) {
        prolong(look, queued, reason.rule);
    } else if (waits || (queued->ref == look->facts->heard_ref && reason.rule != RULE_OVERDUE)) {
        begin(look, queued, reason.rule);
    }
}

/* Brings the lowered threads into line with their CPUs. */
static void settle(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts) {
        struct step_plan *each = plan->steps[step->slot];
        each->out_for_rescues = 0;
        FOR_EACH_THREAD (thread, step) {
            struct thread_plan *own = &each->threads[thread->slot];
            if (!own->rescue_cpu)
                continue;
            const struct rescued_cpu *cpu = &plan->rescue.cpus[own->rescue_cpu - 1];
            bool is_long = facts->now_ns - cpu->since_ns > LONG_RESCUE_NS;
            each->rescue_changes += !cpu->step || (is_long && own->rescue_level != STANDING_OUT);
            own->rescue_cpu = cpu->step ? own->rescue_cpu : 0;
            own->rescue_level = is_long ? STANDING_OUT : own->rescue_level;
            each->out_for_rescues += own->rescue_cpu && own->rescue_level == STANDING_OUT;
            each->lowered_ns = facts->now_ns;
        }
    }
}

static void end(struct rescue *rescue, struct rescued_cpu *cpu, int64_t now_ns)
{
    count_cpus(rescue, cpu->step, -1, now_ns);
    cpu->step = NULL;
    rescue->ended_ns = cpu->ended_ns = now_ns;
}

static void review_cpus(struct look *look)
{
    struct rescue *rescue = &look->plan->rescue;

    for (int i = 0, left = rescue->cpu_count; left; i++) {
        struct rescued_cpu *cpu = &rescue->cpus[i];
        if (!cpu->step)
            continue;
        left--;
        if (cpu->until_ns <= look->now_ns) {
            end(rescue, cpu, look->now_ns);
            continue;
        }
        lower_holders(look, i);
        count_cpus(rescue, cpu->step, 0, look->now_ns);
        look_by(look, look->now_ns + linger(look, cpu));
    }
    settle(look->plan, look->facts);
}

/* Each event costs the job a pass, so during a rescue we look instead, and blocks are rationed. */
static void listen(struct look *look, bool was_idle)
{
    struct rescue *rescue = &look->plan->rescue;
    bool listens = !rescue->cpu_count, listens_to_all = look->overdue_ns != NOT_BLOCKED;

    if (!was_idle || rescue->cpu_count)
        rescue->blocks_muted_ns = 0;
    else if (look->facts->has_heard_block && look->now_ns >= rescue->blocks_muted_ns)
        rescue->blocks_muted_ns = look->now_ns + PATIENCE_NS;
    if (look->now_ns < rescue->blocks_muted_ns)
        look_by(look, rescue->blocks_muted_ns);
    /* What has happened since the queues were read has told nobody. */
    if (listens && !rescue->listens)
        look_by(look, look->now_ns);
    rescue->listens = listens;
    rescue->listens_to_all = listens_to_all;
}

void rescue_look(struct plan *plan, const struct facts *facts)
{
    struct rescue *rescue = &plan->rescue;
    struct look look = {plan, facts, facts->now_ns, reasons_find_overdue_time(plan, facts)};
    bool was_idle = !rescue->cpu_count;

    if (!rescue->may_begin)
        return;
    FOR_EACH_QUEUED (queued, facts)
        if (queued_is_outranked(queued))
            consider(&look, queued);
    if (rescue->cpu_count)
        review_cpus(&look);
    listen(&look, was_idle);
}

void rescue_drop(struct plan *plan, const struct facts *facts, const struct step_plan *leaving)
{
    struct rescue *rescue = &plan->rescue;
    int before = rescue->cpu_count;

    for (int i = 0; rescue->cpu_count && i < CPU_SETSIZE; i++) {
        struct rescued_cpu *cpu = &rescue->cpus[i];
        if (cpu->step && (cpu->step == leaving || !standing_may_yield(cpu->step)))
            end(rescue, cpu, facts->now_ns);
    }
    if (rescue->cpu_count != before)
        settle(plan, facts);
}

void rescue_follow_standings(struct plan *plan, const struct facts *facts)
{
    struct rescue *rescue = &plan->rescue;
    bool may_begin = false;

    FOR_EACH_STEP (step, facts)
        may_begin |= standing_may_yield(plan->steps[step->slot]);
    rescue_drop(plan, facts, NULL);
    if (may_begin != rescue->may_begin)
        rescue->listens = rescue->may_begin = may_begin;
    rescue->listens_to_all &= may_begin;
}
