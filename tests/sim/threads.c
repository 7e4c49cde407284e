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

static struct sim_thread *by_id[SIM_MAX_THREADS];

void threads_reset(void)
{
    memset(by_id, 0, sizeof(by_id));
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
    born->alive = true;
    born->born_ns = born->behaves_since_ns = sim.now_ns;
    born->runs = born->waits = born->ticks_due = 0;
    born->ran_ns = born->waited_ns = born->realtime_since_ns = born->changes = 0;
    if (born->setting.resets_on_fork && setting_is_realtime(born->setting))
        born->setting = (struct setting){0};
    if (born->setting.resets_on_fork && born->setting.nice < 0)
        born->setting.nice = 0;
    born->setting.resets_on_fork = false;
    return by_id[born->tid - SIM_FIRST_ID] = born;
}

static struct sim_thread *announce(enum trace_kind kind, const struct sim_thread *maker,
                                   struct sim_thread *subject)
{
    sim_trace((struct trace_event){.kind = kind, cpus_first(&subject->cpus)}, maker, subject);
    return subject;
}

struct sim_thread *sim_clone(const struct sim_thread *maker)
{
    return announce(TRACE_BIRTH, maker, create(maker));
}

void sim_rename(struct sim_thread *thread, const char *name)
{
    snprintf(thread->name, sizeof(thread->name), "%s", name);
    announce(TRACE_RENAME, thread, thread);
}

struct sim_thread *sim_fork(const struct sim_thread *maker, const char *name)
{
    struct sim_thread init = {.process = 1};

    for (int cpu = 0; cpu < sim.cpu_count; cpu++)
        CPU_SET(cpu, &init.cpus);
    struct sim_thread *born = create(maker ? maker : &init);
    born->parent = born->process;
    born->process = born->tid;
    snprintf(born->name, sizeof(born->name), "%s", name);
    return announce(TRACE_BIRTH, maker ? maker : &init, born);
}

void threads_account(struct sim_thread *thread)
{
    double elapsed_ns = (double)(sim.now_ns - thread->behaves_since_ns);

    thread->ran_ns += thread->blocked ? 0 : (int64_t)(elapsed_ns * thread->runs);
    thread->waited_ns += (int64_t)(elapsed_ns * thread->waits);
    thread->sleeps += thread->runs > 0 && thread->runs + thread->waits < 1;
    thread->behaves_since_ns = sim.now_ns;
}

void sim_behave(struct sim_thread *thread, double runs, double waits)
{
    threads_account(thread);
    thread->runs = runs;
    thread->waits = waits;
}

void sim_exit(struct sim_thread *thread)
{
    if (thread->alive)
        by_id[announce(TRACE_EXIT, thread, thread)->tid - SIM_FIRST_ID] = NULL;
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
