/* The simulated node's threads, and the scheduler's calls. */
#include "cosched/core/cpus.h"
#include "tests/sim/kernel.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
};

#define FIRST_OUTER_ID 100
#define SETS (OBSERVER_TASKS / OBSERVER_WAYS)

static struct sim_thread *by_id[SIM_MAX_THREADS], init;

void threads_reset(void)
{
    memset(by_id, 0, sizeof(by_id));
    init = (struct sim_thread){1, 1, .outer_id = 1, .name = "init", .alive = true};
    for (int cpu = 0; cpu < sim.cpu_count; cpu++)
        CPU_SET(cpu, &init.cpus);
}

struct sim_thread *sim_find(pid_t tid)
{
    if (!tid)
        return sim.ours[kernel_caller()];
    return tid >= SIM_FIRST_ID && tid < SIM_FIRST_ID + SIM_MAX_THREADS ? by_id[tid - SIM_FIRST_ID]
                                                                       : NULL;
}

static struct sim_thread *create(const struct sim_thread *maker)
{
    if (sim.thread_count == SIM_MAX_THREADS)
        abort();
    struct sim_thread *born = &sim.threads[sim.thread_count++];

    do
        sim.last_id = SIM_FIRST_ID + (sim.last_id + 1 - SIM_FIRST_ID) % sim.id_count;
    while (sim_find(sim.last_id));
    *born = *maker;
    born->tid = sim.last_id;
    born->outer_id = sim.ids_collide ? (FIRST_OUTER_ID + sim.thread_count) * SETS
                                     : FIRST_OUTER_ID + sim.thread_count;
    born->born_ns = born->since_ns = sim.now_ns;
    born->state = OBSERVED_ASLEEP;
    born->share = 0;
    born->ran_ns = born->waited_ns = born->work_ns = born->realtime_since_ns = born->changes = 0;
    if (born->setting.resets_on_fork && setting_is_realtime(born->setting))
        born->setting = (struct setting){0};
    if (born->setting.resets_on_fork && born->setting.nice < 0)
        born->setting.nice = 0;
    born->setting.resets_on_fork = false;
    return by_id[born->tid - SIM_FIRST_ID] = born;
}

/* Without a name, it is another thread of the maker's process. */
static struct sim_thread *bear(struct sim_thread *maker, const char *name)
{
    enum observed_state before = scheduler_lend(maker);
    struct sim_thread *born = create(maker);

    if (name) {
        born->parent = born->process;
        born->process = born->tid;
        strncpy(born->name, name, sizeof(born->name) - 1);
    }
    trace_birth(maker, born);
    scheduler_take_back(maker, before);
    scheduler_wake(born);
    if (!born->step)
        sim_sleep(born);
    return born;
}

struct sim_thread *sim_clone(struct sim_thread *maker)
{
    return bear(maker, NULL);
}

struct sim_thread *sim_fork(struct sim_thread *maker, const char *name)
{
    return bear(maker ? maker : &init, name);
}

void sim_rename(struct sim_thread *thread, const char *name)
{
    enum observed_state before = scheduler_lend(thread);

    trace_change(EVENT_RENAME, thread);
    strncpy(thread->name, name, sizeof(thread->name) - 1);
    scheduler_take_back(thread, before);
}

/* The other threads of its process end, and it takes over the id of the first. */
void sim_exec(struct sim_thread *thread)
{
    struct sim_thread old = *thread, *first = thread;

    for (struct sim_thread *t = sim.threads; t < sim.threads + sim.thread_count; t++) {
        first = t->tid == thread->process && (first == thread || t->alive) ? t : first;
        if (t != thread && t->process == thread->process)
            sim_exit(t);
    }
    enum observed_state before = scheduler_lend(thread);
    by_id[thread->tid - SIM_FIRST_ID] = NULL;
    thread->tid = first->tid;
    thread->outer_id = first->outer_id;
    thread->born_ns = first->born_ns;
    by_id[thread->tid - SIM_FIRST_ID] = thread;
    trace_change(EVENT_RENAME, thread);
    trace_exec(thread, &old);
    scheduler_take_back(thread, before);
}

void sim_move_out(struct sim_thread *thread)
{
    thread->left = true;
    trace_cgroup_move(thread);
}

void sim_exit(struct sim_thread *thread)
{
    sim_exit_to(thread, NULL);
}

void sim_exit_to(struct sim_thread *thread, struct sim_thread *parent)
{
    if (!thread->alive)
        return;
    sim_behave(thread, 0);
    scheduler_lend(thread);
    trace_change(EVENT_EXIT, thread);
    if (parent) {
        sim_wake(thread, parent, thread->cpu);
        scheduler_lend(thread);
    }
    scheduler_stop(thread, OBSERVED_DEAD);
    by_id[thread->tid - SIM_FIRST_ID] = NULL;
    thread->alive = false;
}

/* NULL, with errno, if the call fails. */
static struct sim_thread *target(enum sim_call call, pid_t tid)
{
    if (!kernel_enter(call))
        return NULL;
    errno = sim_find(tid) ? errno : ESRCH;
    return sim_find(tid);
}

static int set_level(struct sim_thread *thread, struct setting wanted)
{
    if (sim.on_level)
        sim.on_level(thread, wanted);
    if (!setting_is_realtime(wanted))
        thread->realtime_since_ns = 0;
    else if (!thread->realtime_since_ns)
        thread->realtime_since_ns = sim.now_ns;
    thread->setting = wanted;
    thread->changes++;
    scheduler_review(thread);
    return 0;
}

int SIMULATED(sched_setscheduler)(pid_t tid, int policy, const struct sched_param *parameters)
{
    struct sim_thread *thread = target(CALL_SET_LEVEL, tid);

    if (!thread)
        return -1;
    return set_level(thread, (struct setting){(int8_t)(policy & ~SCHED_RESET_ON_FORK),
                                              (int8_t)parameters->sched_priority,
                                              thread->setting.nice, policy & SCHED_RESET_ON_FORK});
}

int SIMULATED(sched_getscheduler)(pid_t tid)
{
    const struct sim_thread *thread = target(CALL_GET_LEVEL, tid);

    return thread ? thread->setting.policy : -1;
}

long SIMULATED(syscall)(long number, ...)
{
    va_list arguments;

    if (number == SYS_capget || number == SYS_capset)
        return 0;
    if (number != SYS_sched_getattr && number != SYS_sched_setattr)
        abort();
    va_start(arguments, number);
    pid_t tid = va_arg(arguments, pid_t);
    struct attributes *given = va_arg(arguments, struct attributes *);
    va_end(arguments);

    struct sim_thread *thread =
        target(number == SYS_sched_getattr ? CALL_GET_LEVEL : CALL_SET_LEVEL, tid);
    if (!thread)
        return -1;
    struct setting now = thread->setting;
    if (number == SYS_sched_getattr) {
        *given = (struct attributes){sizeof(*given), now.policy, now.resets_on_fork,
                                     setting_is_realtime(now) ? 0 : now.nice, now.priority};
        return 0;
    }
    /* Only these two policies take a nice value. */
    bool fair = given->policy == SCHED_OTHER || given->policy == SCHED_BATCH;
    return set_level(thread,
                     (struct setting){(int8_t)given->policy, (int8_t)given->priority,
                                      (int8_t)(fair ? given->nice : now.nice), given->flags & 1});
}

int SIMULATED(getpriority)(int which, id_t tid)
{
    const struct sim_thread *thread = target(CALL_GET_LEVEL, (pid_t)tid);

    (void)which;
    return thread ? thread->setting.nice : -1;
}

int SIMULATED(sched_getaffinity)(pid_t tid, size_t size, cpu_set_t *cpus)
{
    const struct sim_thread *thread = target(CALL_GET_CPUS, tid);

    if (thread)
        memcpy(cpus, &thread->cpus, size);
    return thread ? 0 : -1;
}

int SIMULATED(sched_setaffinity)(pid_t tid, size_t size, const cpu_set_t *cpus)
{
    struct sim_thread *thread = target(CALL_SET_CPUS, tid);

    if (!thread)
        return -1;
    memcpy(&thread->cpus, cpus, size);
    thread->changes++;
    scheduler_review(thread);
    return 0;
}

int SIMULATED(prlimit)(pid_t pid, int resource, const struct rlimit *wanted, struct rlimit *limit)
{
    const struct sim_thread *thread = target(CALL_OTHER, pid);

    (void)wanted;
    limit->rlim_cur = resource == RLIMIT_RTPRIO   ? 0
                      : thread && thread->limited ? 1000000
                                                  : RLIM_INFINITY;
    return thread ? 0 : -1;
}

pid_t SIMULATED(getsid)(pid_t pid)
{
    const struct sim_thread *thread = target(CALL_OTHER, pid);

    return !thread ? -1 : thread->step ? thread->step->stepd->tid : thread->process;
}

int SIMULATED(prctl)(void)
{
    return 0;
}

int SIMULATED(mlockall)(void)
{
    return 0;
}
