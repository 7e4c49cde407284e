#include "cosched/daemon/observe/strangers.h"

#include "cosched/linux/clock.h"

#include <stdlib.h>

#define MOST_QUESTIONS 32
#define LAGGING_NS                                                                                 \
    (OBSERVER_BEHIND_NS - NS_PER_S) /* what holds a task back may be a span younger */

/* In a PID namespace, the observer learns a task's tid only once it has run. */
static pid_t find_tid(const struct facts *facts, const struct observed_task *task)
{
    if (task->tid > 0)
        return observer_id_of(&facts->observer, task->tid) == task->id ? task->tid : 0;
    return task->unannounced ? observer_tid_of_newborn(&facts->observer, task->id) : 0;
}

static void identify(const struct facts *facts, struct queued *queued, struct stranger *stranger)
{
    pid_t tid = find_tid(facts, &queued->task);
    pid_t stepd = tid ? membership_find_stepd(tid) : -1;

    if (stepd >= 0)
        *stranger =
            (struct stranger){queued->task.born_ns, tid,
                              .job_id = stepd ? membership_job(stepd) : 0, .is_systems = !stepd};
}

/* Tasks of jobs have rules of their own, and one at SCHED_IDLE has offered to wait. */
static int64_t find_lateness(const struct facts *facts, const struct queued *queued,
                             const struct stranger *stranger)
{
    const struct observed_task *task = &queued->task;
    int64_t late_ns = queued_lateness(queued, facts->now_ns);
    struct setting setting;

    if (late_ns < LAGGING_NS || task->state == OBSERVED_ASLEEP || !stranger->is_systems ||
        !task_get(stranger->tid, &setting) || setting.policy == SCHED_IDLE)
        return 0;
    /* The observer may have missed its running, and a blocked task may be waiting for anything. */
    return (task->state == OBSERVED_BLOCKED ? facts->now_ns < observed_resumes_by(task)
                                            : task_is_runnable(stranger->tid))
               ? late_ns
               : 0;
}

static bool takes_output(const struct facts *facts, const struct observed_task *task)
{
    FOR_EACH_STEP (step, facts)
        if (task->process == step->terms.membership.stepd)
            return true;
    return false;
}

void strangers_meet_parent(struct facts *facts, const struct step *step)
{
    pid_t stepd = step->terms.membership.stepd;
    struct id_list threads = {0};

    procfs_list_ids(&threads, "/proc/%d/task", stepd);
    for (size_t i = 0; i < threads.count; i++) {
        unsigned ref = observer_meet(&facts->observer, threads.ids[i]);
        if (ref)
            facts->strangers[ref] = (struct stranger){observer_task(&facts->observer, ref)->born_ns,
                                                      threads.ids[i], stepd, .is_systems = true};
    }
    free(threads.ids);
}

void strangers_review(struct facts *facts)
{
    struct queues *queues = &facts->queues;
    int questions = 0;

    for (struct queued *q = queues->all; q < queues->all + queues->count; q++) {
        struct stranger *stranger = &facts->strangers[q->ref];
        if (q->member.thread || !queued_is_outranked(q) || q->task.state == OBSERVED_DEAD)
            continue;
        /* A large node has hundreds of these, and they are no job's. */
        if (q->task.of_kernel && q->task.tid > 0)
            *stranger = (struct stranger){q->task.born_ns, q->task.tid, .is_systems = true};
        if (facts->agenda.surveys && stranger->born_ns != q->task.born_ns && q->task.process >= 0 &&
            questions < MOST_QUESTIONS && (!questions++ || clock_now() < facts->agenda.until_ns))
            identify(facts, q, stranger);
        if (stranger->born_ns == q->task.born_ns) {
            q->task.tid = stranger->tid;
            q->task.process = stranger->process ? stranger->process : q->task.process;
            q->job_id = stranger->job_id;
            q->late_ns = facts->agenda.surveys ? find_lateness(facts, q, stranger) : 0;
        }
        q->task.advice.takes_output = takes_output(facts, &q->task);
    }
}
