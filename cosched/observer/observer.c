#include "cosched/observer/observer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_PROBES 256

static bool ask(const struct observer *observer, enum observer_question kind, pid_t tid)
{
    volatile __u32 *asking = &observer->node->question.kind;

    /* The call only has to reach its tracepoint. It reaps nothing, and fails for all but a child.
     */
    *asking = kind;
    waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);
    errno = *asking ? EAGAIN : observer->node->question.id ? 0 : ESRCH;
    *asking = QUESTION_NONE;
    return !errno;
}

unsigned observer_meet(const struct observer *observer, pid_t tid)
{
    if (!ask(observer, QUESTION_RECORD, tid))
        return 0;
    errno = ENOSPC;
    return observer->node->question.ref;
}

pid_t observer_id_of(const struct observer *observer, pid_t tid)
{
    return ask(observer, QUESTION_ID, tid) ? observer->node->question.id : 0;
}

/* Ids are handed out in order, so ours for it is among the last. */
pid_t observer_tid_of_newborn(const struct observer *observer, pid_t id)
{
    char text[128] = ""; /* "0.20 0.18 0.12 1/80 11206" */

    if (!observer->node->namespace_inode)
        return id;
    const char *word =
        pread(observer->loadavg_fd, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    pid_t last = word ? (pid_t)strtol(word, NULL, 10) : 0;
    for (pid_t tid = last; tid > 0 && tid > last - MOST_PROBES; tid--)
        if (observer_id_of(observer, tid) == id)
            return tid;
    return 0;
}

size_t observer_take_stalls(struct observer *observer, int cpu,
                            struct observed_stall stalls[OBSERVER_STALLS])
{
    struct observed_stalls *log = &observer->stalls[cpu];
    __u16 first = log->consumed;
    size_t count = (__u16)(__atomic_load_n(&log->produced, __ATOMIC_ACQUIRE) - first);

    if (!(count = count < OBSERVER_STALLS ? count : OBSERVER_STALLS))
        return 0;
    __atomic_store_n(&log->closed, first + count, __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < count; i++)
        stalls[i] = log->entries[(first + i) % OBSERVER_STALLS];
    __atomic_store_n(&log->consumed, first + count, __ATOMIC_RELEASE);
    return count;
}

int64_t observer_count_overflows(const struct observer *observer)
{
    __u64 count = observer->node->lost_tasks + observer->node->lost_events;

    for (int cpu = 0; cpu < OBSERVER_CPUS; cpu++)
        count += observer->node->cpus[cpu].overflows;
    for (int cpu = 0; cpu < observer->cpu_count; cpu++)
        count += observer->stalls[cpu].overflows;
    return (int64_t)count;
}

struct observed_times observer_lately(const struct observed_task *task, int64_t now_ns)
{
    struct observed_times now = observed_times_at(task, now_ns), then = task->marks[0];

    if (now_ns - task->marks[1].at_ns >= OBSERVER_STRETCH_NS)
        then = task->marks[1];
    if (now_ns - task->sums.at_ns >= OBSERVER_STRETCH_NS && task->sums.at_ns > then.at_ns)
        then = task->sums;
    return (struct observed_times){now.at_ns - then.at_ns, now.ran_ns - then.ran_ns,
                                   now.waited_ns - then.waited_ns};
}
