#include "cosched/observer/rest.h"

#include <stddef.h>
#include <string.h>

bool rest_keeps(const char *tracepoint)
{
    return strstr(tracepoint, "sched_process_") || strstr(tracepoint, "task_newtask") ||
           strstr(tracepoint, "task_rename") || strstr(tracepoint, "cgroup_attach_task");
}

/* The rest is no part of any stretch, so what the task did before it still tells its role. */
static void put_to_sleep(struct observed_task *task, __s64 now_ns)
{
    __s64 rested_ns = now_ns - task->sums.at_ns;

    if (task->state == OBSERVED_ASLEEP || task->state == OBSERVED_DEAD)
        return;
    task->state = OBSERVED_ASLEEP;
    task->sums.at_ns += rested_ns;
    task->marks[0].at_ns += rested_ns;
    task->marks[1].at_ns += rested_ns;
    task->late_ns = task->delay_ns = 0;
}

void rest_forget_states(struct observed_node *node, struct observed_task *tasks, __s64 now_ns)
{
    for (struct observed_cpu *cpu = node->cpus; cpu < node->cpus + OBSERVER_CPUS; cpu++) {
        for (size_t i = 0; i < OBSERVER_QUEUE; i++)
            if (cpu->queue[i])
                put_to_sleep(&tasks[cpu->queue[i] - 1], now_ns);
        if (cpu->current)
            put_to_sleep(&tasks[cpu->current - 1], now_ns);
        cpu->current = cpu->wanted = 0;
        cpu->in_interrupt = cpu->in_timer = cpu->in_softirq = false;
        cpu->interrupted_ns = 0;
    }
}
