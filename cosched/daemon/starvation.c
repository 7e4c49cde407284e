#include "cosched/daemon/starvation.h"

#include "clocksync/clocksync.h"
#include "cosched/daemon/membership.h"
#include "cosched/daemon/task.h"

#include <stdlib.h>
#include <unistd.h>

#define LEAST_AWAKE_NS (2500 * NS_PER_MS)

/* Returns false unless the thread wants one of these CPUs, and has not offered to go without. */
static bool sight(pid_t tid, const cpu_set_t *cpus, struct suspect *seen)
{
    struct task_activity activity;
    struct setting setting;
    int64_t ran_ns = 0, waited_ns = 0;

    if (!task_read_activity(tid, &activity) || !activity.runnable ||
        !CPU_ISSET(activity.cpu, cpus) || !task_get(tid, &setting) ||
        setting.policy == SCHED_IDLE || setting_is_realtime(setting))
        return false;
    int fd = task_open_times(tid);
    if (fd < 0)
        return false;
    bool timed = task_read_times(fd, &ran_ns, &waited_ns);
    close(fd);

    *seen = (struct suspect){.tid = tid,
                             .cpu = activity.cpu,
                             .found_ns = instant_now().monotonic_ns,
                             .sleeps = task_count_sleeps(tid),
                             .deficit_ns = waited_ns - ran_ns};
    return timed && seen->sleeps >= 0 && task_read_name(tid, seen->name, sizeof(seen->name));
}

static void follow(struct starvation *starvation, const cpu_set_t *cpus)
{
    size_t kept = 0;

    for (size_t i = 0; i < starvation->count; i++) {
        struct suspect suspect = starvation->suspects[i], now;
        if (!sight(suspect.tid, cpus, &now) || now.sleeps != suspect.sleeps)
            continue;
        suspect.cpu = now.cpu;
        suspect.awake_ns = now.found_ns - suspect.found_ns;
        if (suspect.awake_ns >= LEAST_AWAKE_NS && !suspect.starved) {
            /* Merely sharing a CPU with an equal gives no deficit. */
            if (now.deficit_ns - suspect.deficit_ns < suspect.awake_ns / 10)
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
        if (starvation->suspects[i].tid == tid)
            return;
    if (starvation->count < STARVATION_MAX_SUSPECTS &&
        sight(tid, cpus, &starvation->suspects[starvation->count]))
        starvation->count++;
}

static void search(struct starvation *starvation, const cpu_set_t *cpus)
{
    struct id_list processes = {0}, threads = {0};
    struct task_activity activity;

    procfs_list_ids(&processes, "/proc");
    for (size_t i = 0; i < processes.count; i++) {
        pid_t pid = processes.ids[i];
        if (task_read_activity(pid, &activity) && (activity.runnable || activity.threads > 1) &&
            !membership_of_any_job(pid))
            procfs_list_ids(&threads, "/proc/%d/task", pid);
    }
    for (size_t i = 0; i < threads.count; i++)
        consider(starvation, threads.ids[i], cpus);
    free(processes.ids);
    free(threads.ids);
}

bool starvation_review(struct starvation *starvation, const cpu_set_t *cpus,
                       enum starvation_effort effort)
{
    bool had_suspects = starvation->count;

    if (effort >= STARVATION_FOLLOW)
        follow(starvation, cpus);
    if (effort >= STARVATION_SEARCH)
        search(starvation, cpus);
    return effort != STARVATION_REST && had_suspects;
}
