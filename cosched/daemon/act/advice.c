/* Advice to the observer. Its records are busy, so only what differs is written. */
#include "cosched/daemon/act/parts.h"
#include "cosched/daemon/observe/threads.h"

#include <string.h>

#define ADVISE(field, value)                                                                       \
    do {                                                                                           \
        if ((field) != (value))                                                                    \
            (field) = (value);                                                                     \
    } while (0)

void advise_on_thread(const struct step_plan *step, const struct facts *facts,
                      const struct thread *thread)
{
    const struct thread_plan *own = &step->threads[thread->slot];
    struct observed_task *task = thread_record(facts, thread);

    if (!task)
        return;
    ADVISE(task->advice.group, step->step->tag);
    ADVISE(task->is_enrolled, true);
    ADVISE(task->advice.is_rank, plan_is_rank(own));
    if (step_is_watched(step->step))
        return;
    ADVISE(task->advice.is_helper, own->role == ROLE_HELPER && !thread->is_deferred);
    bool only_launches = thread->launches && own->role == ROLE_HELPER && step->census.busy;
    ADVISE(task->advice.only_launches, only_launches);
    ADVISE(task->advice.computes,
           own->role == ROLE_BUSY ||
               ((own->was_busy || thread_is_task(step->step, thread)) && !thread->launches));
    ADVISE(task->advice.is_outside, !thread_is_scheduled(thread));
    ADVISE(task->advice.is_quiet, thread->is_deferred);
}

void advise_on_leaving(const struct facts *facts, const struct thread *thread)
{
    struct observed_task *task = thread_record(facts, thread);

    /* One that has ended unseen would keep its record, and pass its group on with its id. */
    if (task && (thread->has_ended ? task->state != OBSERVED_DEAD : !task->ending))
        task->advice = (struct task_advice){0};
}

void advise_on_end(const struct facts *facts, const struct step *step)
{
    if (facts->observer.node)
        facts->observer.node->groups[step->slot] = (struct observed_group){0};
}

static void advise_on_tasks(const struct plan *plan, const struct facts *facts)
{
    FOR_EACH_QUEUED (queued, facts) {
        const struct task_memo *memo = &plan->memos[queued->ref];
        struct observed_task *task = observer_task(&facts->observer, queued->ref);
        if (!queued_is_outranked(queued) || task->born_ns != memo->born_ns)
            continue;
        ADVISE(task->advice.takes_output, queued->task.advice.takes_output);
        ADVISE(task->advice.is_neighbour, memo->is_neighbour);
        ADVISE(task->advice.is_quiet, facts->now_ns < memo->quiet_until_ns);
    }
}

static void advise_on_groups(struct acts *acts, const struct plan *plan, const struct facts *facts)
{
    struct observed_node *node = facts->observer.node;
    cpu_set_t cpus = {0};

    FOR_EACH_STEP (step, facts) {
        struct observed_group *group = &node->groups[step->slot];
        if (group->tag != step->tag)
            memcpy(group->cpus, &step->terms.cpus, sizeof(group->cpus));
        ADVISE(group->has_names, *step->terms.class.defer != '\0');
        ADVISE(group->is_followed, plan->steps[step->slot]->follows_births);
        ADVISE(group->is_full, step->is_too_large);
        ADVISE(group->only_watches, step_is_watched(step));
        ADVISE(group->tag, step->tag);
        if (plan_watches_cpus(plan->steps[step->slot]))
            CPU_OR(&cpus, &cpus, &step->terms.cpus);
    }
    ADVISE(node->only_watches, facts_only_watch(facts));
    if (CPU_EQUAL(&cpus, &acts->watched) && acts->advised_observer == facts->attaching.number)
        return;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        ADVISE(node->cpus[cpu].watched, CPU_ISSET(cpu, &cpus));
    acts->watched = cpus;
    acts->advised_observer = facts->attaching.number;
}

void advise_on_node(struct acts *acts, const struct plan *plan, const struct facts *facts)
{
    if (!facts->sees)
        return;
    struct observed_node *node = facts->observer.node;
    ADVISE(node->listens, plan->rescue.listens);
    ADVISE(node->listens_to_all, plan->rescue.listens_to_all);
    ADVISE(node->awaited_ns, plan->awaited_ns);
    ADVISE(node->blocks_muted_ns, plan->rescue.blocks_muted_ns);
    FOR_EACH_STEP (step, facts) {
        ADVISE(node->groups[step->slot].is_favored, plan_is_realtime(plan->steps[step->slot]));
        ADVISE(node->groups[step->slot].takes_turns, plan_takes_turns(plan->steps[step->slot]));
    }
    if (!facts->agenda.flips)
        advise_on_groups(acts, plan, facts);
    if (facts->agenda.looks)
        advise_on_tasks(plan, facts);
}
