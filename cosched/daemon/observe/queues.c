#include "cosched/daemon/observe/queues.h"

/* For so long before the last reading, a sleeper still counts. */
#define LATELY_NS (20 * NS_PER_MS)

static struct member owner(const struct facts *facts, unsigned ref)
{
    struct member member = facts->owners[ref];

    return member.thread && !step_is_watched(member.step) &&
                   member.thread->id == observer_task(&facts->observer, ref)->id
               ? member
               : (struct member){0};
}

static bool is_queued(const struct observed_task *task, int cpu, int place, int64_t since_ns)
{
    return task->cpu == cpu && task->place == place &&
           ((task->state != OBSERVED_ASLEEP && task->state != OBSERVED_DEAD) ||
            task->sums.at_ns >= since_ns);
}

static void read_cpu(struct facts *facts, int number, int64_t since_ns)
{
    const struct observed_cpu *cpu = &facts->observer.node->cpus[number];
    struct queues *queues = &facts->queues;
    struct cpu_queue *queue = &queues->cpus[number];

    for (int place = 0; place < OBSERVER_QUEUE && queues->count < MAX_QUEUED; place++) {
        unsigned ref = cpu->queue[place];
        const struct observed_task *record = observer_task(&facts->observer, ref);
        if (!record || !is_queued(record, number, place, since_ns))
            continue;
        /* The task may move at any time, and the later stages index by the CPU in this copy. */
        struct queued *queued = &queues->all[queues->count];
        const struct observed_task *task = &queued->task;
        *queued = (struct queued){*record, ref, .member = owner(facts, ref)};
        __atomic_signal_fence(__ATOMIC_SEQ_CST); /* lest the compiler reuse the first reading */
        if (task->cpu != number)
            continue;
        queues->count++;
        queued->asker = owner(facts, task->asker);
        queued->task.name[OBSERVER_NAME_SIZE - 1] = '\0';
        if (queued->asker.thread)
            queued->asker_state = observer_task(&facts->observer, queued->asker.thread->ref)->state;
        queued->waited_lately_ns = observer_lately(task, facts->now_ns).waited_ns;
        queue->count++;
        /* A thread that is too young or too short-lived to be enrolled holds up nobody. */
        const struct step *step =
            queued->member.thread ? NULL : facts_find_tag(facts, task->advice.group);
        if (step && !step_is_watched(step) && !task->advice.is_outside)
            queued->task.priority = 0;
        queue->has_awake |= queued->member.thread
                                ? task->state == OBSERVED_BLOCKED || task->state == OBSERVED_WAITING
                                : observed_blocks_job(task);
        if (!queue->holder.thread && queued_is_awake(queued))
            queue->holder = queued->member;
        if (!queued_is_awake(queued) || !queued_is_outranked(queued))
            continue;
        queue->has_awake = true;
        queue->serves_system |= queued_has_cpu(queued, facts->now_ns) &&
                                (task->state != OBSERVED_RUNNING || cpu->current == ref);
    }
}

/* No event tells of a thread that has kept its CPU since it was detached. */
static bool runs_outsider(const struct facts *facts, const struct observed_cpu *cpu)
{
    const struct thread *thread = facts->owners[cpu->current].thread;

    return thread && !thread_is_scheduled(thread);
}

void queues_read(struct facts *facts)
{
    struct queues *queues = &facts->queues;
    int64_t since_ns = queues->read_ns - LATELY_NS;
    cpu_set_t cpus = {0};

    /* Two jobs' threads that share a CPU stir nothing. */
    bool reads_all = false;
    const struct step *last = NULL;
    FOR_EACH_STEP (step, facts) {
        if (step_is_watched(step))
            continue;
        CPU_OR(&cpus, &cpus, &step->terms.cpus);
        reads_all |= facts->agenda.surveys && last && step->terms.job_id != last->terms.job_id;
        last = step;
    }
    queues->count = 0;
    queues->read_ns = facts->now_ns;
    for (int number = 0, left = CPU_COUNT(&cpus); left; number++) {
        if (!CPU_ISSET(number, &cpus))
            continue;
        const struct observed_cpu *cpu = &facts->observer.node->cpus[number];
        struct cpu_queue *queue = &queues->cpus[number];
        bool is_worth = reads_all || queue->has_awake || cpu->stirred_ns >= since_ns ||
                        runs_outsider(facts, cpu);
        *queue = (struct cpu_queue){queues->count, .stirred_ns = cpu->stirred_ns, cpu->realtime_ns,
                                    owner(facts, cpu->current)};
        if (is_worth)
            read_cpu(facts, number, since_ns);
        left--;
    }
}
