/*
 * Finding system tasks whose work does not fit into the windows. One that catches up goes to sleep,
 * so the mark of a starved task is that it stays awake, and waits more than it runs.
 */
#include "cosched/clerk/clerk.h"
#include "cosched/linux/clock.h"

#include <stdlib.h>
#include <unistd.h>

#define LEAST_AWAKE_NS (2500 * NS_PER_MS)

/* Returns false unless the thread wants one of these CPUs, and has not offered to go without. */
static bool sight(pid_t tid, const cpu_set_t *cpus, struct suspect *seen)
{
    struct task_activity activity;
    struct setting setting;
    int64_t ran_ns = 0, waited_ns = 0;

    if (!taskstat_read_activity(tid, &activity) || !activity.runnable ||
        !CPU_ISSET(activity.cpu, cpus) || !task_get(tid, &setting) ||
        setting.policy == SCHED_IDLE || setting_is_realtime(setting))
        return false;
    int fd = task_open_times(tid);
    if (fd < 0)
        return false;
    bool timed = task_read_times(fd, &ran_ns, &waited_ns);
    close(fd);

    *seen = (struct suspect){.task = {.tid = tid, .cpu = activity.cpu},
                             .found_ns = clock_now(),
                             .sleeps = task_count_sleeps(tid),
                             .deficit_ns = waited_ns - ran_ns};
    return timed && seen->sleeps >= 0 &&
           task_read_name(tid, seen->task.name, sizeof(seen->task.name));
}

static void follow(struct starvation *starvation, const cpu_set_t *cpus)
{
    size_t kept = 0;

    for (size_t i = 0; i < starvation->count; i++) {
        struct suspect suspect = starvation->suspects[i], now;
        if (!sight(suspect.task.tid, cpus, &now) || now.sleeps != suspect.sleeps)
            continue;
        suspect.task.cpu = now.task.cpu;
        suspect.task.awake_ns = now.found_ns - suspect.found_ns;
        if (suspect.task.awake_ns >= LEAST_AWAKE_NS && !suspect.starved) {
            /* Merely sharing a CPU with an equal gives no deficit. */
            if (now.deficit_ns - suspect.deficit_ns < suspect.task.awake_ns / 10)
                continue;
            suspect.starved = true;
        }
        starvation->suspects[kept++] = suspect;
    }
    starvation->count = kept;
}

static void consider(struct starvation *starvation, pid_t tid, const cpu_set_t *cpus)
{
    for (size_t i = 0; i < starvation->count; i++)
        if (starvation->suspects[i].task.tid == tid)
            return;
    if (starvation->count < STARVATION_MAX_SUSPECTS &&
        sight(tid, cpus, &starvation->suspects[starvation->count]))
        starvation->count++;
}

static void search(struct starvation *starvation, const cpu_set_t *cpus, int64_t until_ns)
{
    struct id_list threads = {0};
    struct task_activity activity;

    for (int done = 0; done < CLERK_LEAST_WORK || clock_now() < until_ns; done++) {
        pid_t pid = procfs_walk(&starvation->walk);
        if (!pid)
            break;
        threads.count = 0;
        if (taskstat_read_activity(pid, &activity) && (activity.runnable || activity.threads > 1) &&
            !membership_of_any_job(pid))
            procfs_list_ids(&threads, "/proc/%d/task", pid);
        for (size_t i = 0; i < threads.count; i++)
            consider(starvation, threads.ids[i], cpus);
    }
    free(threads.ids);
}

void starvation_review(struct starvation *starvation, const cpu_set_t *cpus,
                       const struct housework *work, int64_t until_ns, struct starved *starved)
{
    follow(starvation, cpus);
    for (size_t i = 0; i < STARVATION_MAX_SUSPECTS && work->suspects[i]; i++)
        if (!membership_of_any_job(work->suspects[i]))
            consider(starvation, work->suspects[i], cpus);
    starvation->walk.wanted = work->search;
    search(starvation, cpus, until_ns);
    for (size_t i = 0; i < starvation->count; i++)
        if (starvation->suspects[i].starved)
            starved[i] = starvation->suspects[i].task;
}
