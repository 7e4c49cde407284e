/*
 * A real-time thread keeps its CPU from its equals and from those below, even while it spins for
 * one of them. So a thread of a job that has waited for a slice behind another gets a short turn.
 */
#include "cosched/daemon/decide/rules.h"

#define SHORTEST_ASIDE_NS (2 * NS_PER_S) /* only trying tells whether the spinning has ended */

static struct thread_plan *contender(struct plan *plan, const struct queued *queued)
{
    struct member member = queued->member;
    struct step_plan *step = member.step ? plan->steps[member.step->slot] : NULL;
    struct thread_plan *own = step ? &step->threads[member.thread->slot] : NULL;

    return own && queued_is_awake(queued) && plan_takes_turns(step) &&
                   thread_is_scheduled(member.thread)
               ? own
               : NULL;
}

static void end_turns(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts) {
        struct step_plan *each = plan->steps[step->slot];
        each->rescue_changes++;
        FOR_EACH_THREAD (thread, step)
            each->threads[thread->slot].turn = TURN_NONE;
    }
    plan->turns.are_on = false;
    plan->turns.ended_ns = facts->now_ns;
}

static void give_turn(struct plan *plan, const struct facts *facts, const struct queued *waiter,
                      const struct queued *holder)
{
    struct turns *turns = &plan->turns;
    struct pauses *pauses = &plan->steps[waiter->member.step->slot]->pauses;
    int cpu = waiter->task.cpu;
    /* Not from before the span, nor for a wait that has been counted on another's behalf. */
    int64_t since_ns = ns_most(ns_most(waiter->task.sums.at_ns, turns->cpus[cpu].given_ns),
                               plan->steps[waiter->member.step->slot]->standing_since_ns);

    FOR_EACH_QUEUED_ON (queued, facts, cpu) {
        struct thread_plan *own = contender(plan, queued);
        if (!own)
            continue;
        own->turn = queued == waiter ? TURN_HAS : TURN_WAITS;
        plan->steps[queued->member.step->slot]->rescue_changes++;
    }
    turns->are_on = true;
    turns->until_ns = facts->now_ns + LINGER_NS;
    turns->cpus[cpu].given_ns = facts->now_ns;
    if (!aside_is_too_much(&turns->cpus[cpu].loss, facts->now_ns - since_ns, facts->now_ns))
        return;
    pauses->spinner =
        holder->member.step == waiter->member.step ? name_task(holder) : (struct named_task){0};
    hold_extend(&pauses->spinning, facts->now_ns, SHORTEST_ASIDE_NS);
}

static struct level level_of(const struct plan *plan, const struct queued *queued)
{
    return plan_level(plan->steps[queued->member.step->slot], queued->member.thread);
}

/* Equals that are not real-time share a CPU by themselves. */
static bool keeps_out(struct level holder, struct level waiter)
{
    return level_is_realtime(holder) || level_rank(holder) > level_rank(waiter);
}

static void review_cpu(struct plan *plan, const struct facts *facts, int cpu)
{
    const struct queued *waiter = NULL, *holder = NULL;

    /* Where we have taken the CPU, its holder is the last to have begun waiting. */
    FOR_EACH_QUEUED_ON (queued, facts, cpu) {
        const struct observed_task *task = &queued->task;
        if (!contender(plan, queued))
            continue;
        if (task->state == OBSERVED_WAITING &&
            (!waiter || task->sums.at_ns < waiter->task.sums.at_ns))
            waiter = queued;
        if (!holder || task->state == OBSERVED_RUNNING ||
            (holder->task.state != OBSERVED_RUNNING && task->sums.at_ns > holder->task.sums.at_ns))
            holder = queued;
    }
    if (!waiter || waiter == holder || !queued_has_cpu(holder, facts->now_ns) ||
        !keeps_out(level_of(plan, holder), level_of(plan, waiter)))
        return;
    int64_t due_ns = OBSERVER_SLICE_NS + ns_most(waiter->task.sums.at_ns, plan->turns.ended_ns);
    if (due_ns <= facts->now_ns)
        give_turn(plan, facts, waiter, holder);
    else if (facts->now_ns - plan->turns.ended_ns < OBSERVER_SLICE_NS)
        plan->timetable.look_ns = ns_least(plan->timetable.look_ns, due_ns);
}

void turns_look(struct plan *plan, const struct facts *facts)
{
    struct turns *turns = &plan->turns;
    bool were_on = turns->are_on;

    if (were_on && facts->now_ns >= turns->until_ns) {
        end_turns(plan, facts);
        plan->timetable.look_ns =
            ns_least(plan->timetable.look_ns, facts->now_ns + OBSERVER_SLICE_NS);
    }
    for (const struct queued *first = facts->queues.all;
         !were_on && first < facts->queues.all + facts->queues.count;
         first += facts->queues.cpus[first->task.cpu].count)
        review_cpu(plan, facts, first->task.cpu);
    if (turns->are_on)
        plan->timetable.look_ns = ns_least(plan->timetable.look_ns, turns->until_ns);
}
