/*
 * libcosched-sched: the calls by which a thread sets its own level. Each goes to the kernel first,
 * and to the daemon only if that refuses. sched_getscheduler() and its kin go on telling the level
 * that is in force.
 */
#include "pmix-hook/next.h"
#include "pmix-hook/sched/level.h"

#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FLAG_RESET_ON_FORK 0x01
#define FLAG_KEEP_POLICY 0x08
#define FLAG_KEEP_PARAMETERS 0x10

/* The start of the kernel's struct sched_attr. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice, priority;
};

static int set_policy(pid_t tid, int policy, const struct sched_param *given)
{
    long (*call)(long, ...) = level_syscall();

    for (int tries = 0; tries < 2; tries++) { /* the guard may have restored the thread meanwhile */
        if (policy == WIRE_UNCHANGED ? !call(SYS_sched_setparam, tid, given)
                                     : !call(SYS_sched_setscheduler, tid, policy, given))
            return 0;
        if (!tries && given && errno != EFAULT &&
            !level_change(tid, policy, given->sched_priority, WIRE_UNCHANGED))
            return 0;
    }
    return -1;
}

static int set_nice(int which, id_t who, int value)
{
    if (level_syscall()(SYS_setpriority, which, who, value) == 0)
        return 0;
    return which == PRIO_PROCESS ? level_change((pid_t)who, WIRE_UNCHANGED, WIRE_UNCHANGED, value)
                                 : -1;
}

static int set_attributes(pid_t tid, const struct attributes *given, long flags)
{
    if (level_syscall()(SYS_sched_setattr, tid, given, flags) == 0)
        return 0;
    if (errno != EPERM || given->flags & FLAG_KEEP_PARAMETERS)
        return -1;
    int policy = (int)given->policy | (given->flags & FLAG_RESET_ON_FORK ? SCHED_RESET_ON_FORK : 0);
    bool takes_nice = given->policy == SCHED_OTHER || given->policy == SCHED_BATCH;
    if (takes_nice && set_nice(PRIO_PROCESS, tid, given->nice) < 0) {
        errno = EPERM;
        return -1;
    }
    errno = EPERM;
    return level_change(tid, given->flags & FLAG_KEEP_POLICY ? WIRE_UNCHANGED : policy,
                        given->priority, WIRE_UNCHANGED);
}

static int get_attributes(pid_t tid, struct attributes *read, long size, long flags)
{
    if (level_syscall()(SYS_sched_getattr, tid, read, size, flags) < 0)
        return -1;
    if (read->flags & FLAG_RESET_ON_FORK || !level_may_be_torn(tid, (int)read->policy))
        return 0;
    return (int)level_syscall()(SYS_sched_getattr, tid, read, size, flags);
}

INTERPOSED int sched_getscheduler(pid_t pid)
{
    return level_policy(pid);
}

INTERPOSED int sched_setscheduler(pid_t pid, int policy, const struct sched_param *param)
{
    return set_policy(pid, policy, param);
}

INTERPOSED int sched_setparam(pid_t pid, const struct sched_param *param)
{
    return set_policy(pid, WIRE_UNCHANGED, param);
}

INTERPOSED int setpriority(__priority_which_t which, id_t who, int prio)
{
    return set_nice(which, who, prio);
}

/* glibc has these from 2.41, and declares them with a type that older ones lack. */
INTERPOSED int set_attributes_by_name(pid_t pid, void *given,
                                      unsigned flags) __asm__("sched_setattr");
INTERPOSED int set_attributes_by_name(pid_t pid, void *given, unsigned flags)
{
    return set_attributes(pid, given, flags);
}

INTERPOSED int get_attributes_by_name(pid_t pid, void *read, unsigned size,
                                      unsigned flags) __asm__("sched_getattr");
INTERPOSED int get_attributes_by_name(pid_t pid, void *read, unsigned size, unsigned flags)
{
    return get_attributes(pid, read, size, flags);
}

// NOLINTBEGIN(performance-no-int-to-ptr): a system call's arguments are words
INTERPOSED long syscall(long sysno, ...)
{
    long words[6];
    va_list arguments;

    va_start(arguments, sysno);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (sysno == SYS_sched_getattr)
        return get_attributes((pid_t)words[0], (void *)words[1], words[2], words[3]);
    if (sysno == SYS_sched_getscheduler)
        return level_policy((pid_t)words[0]);
    if (sysno == SYS_sched_setattr)
        return set_attributes((pid_t)words[0], (void *)words[1], words[2]);
    if (sysno == SYS_sched_setscheduler)
        return set_policy((pid_t)words[0], (int)words[1], (void *)words[2]);
    if (sysno == SYS_sched_setparam)
        return set_policy((pid_t)words[0], WIRE_UNCHANGED, (void *)words[1]);
    return level_syscall()(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
// NOLINTEND(performance-no-int-to-ptr)

/* The kernel's number for a thread's CPU clock is made from its id. Returns -1 if it has ended. */
static pid_t tid_of(pthread_t thread)
{
    static void *_Atomic cache;
    __typeof__(pthread_getcpuclockid) *get_clock = NEXT(pthread_getcpuclockid, &cache);
    clockid_t clock;

    if (thread == pthread_self())
        return 0;
    return get_clock && get_clock(thread, &clock) == 0 ? ~(clock >> 3) : -1;
}

static int set_thread_policy(pthread_t thread, int policy, const struct sched_param *given)
{
    int saved = errno;
    pid_t tid = tid_of(thread);
    int error = tid < 0 ? ESRCH : set_policy(tid, policy, given) ? errno : 0;

    errno = saved;
    return error;
}

INTERPOSED int pthread_setschedparam(pthread_t target_thread, int policy,
                                     const struct sched_param *param)
{
    return set_thread_policy(target_thread, policy, param);
}

INTERPOSED int pthread_setschedprio(pthread_t target_thread, int prio)
{
    return set_thread_policy(target_thread, WIRE_UNCHANGED, &(struct sched_param){prio});
}

/* glibc would keep its first answer, and hand it on to new threads, as if it were their own. */
INTERPOSED int pthread_getschedparam(pthread_t target_thread, int *policy,
                                     struct sched_param *param)
{
    int saved = errno;
    pid_t tid = tid_of(target_thread);
    int error = tid < 0 ? ESRCH : level_get(tid, policy, &param->sched_priority) ? errno : 0;

    errno = saved;
    return error;
}

/* These two set the new thread's level inside the C library, where we cannot step in. */
INTERPOSED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                              void *(*start_routine)(void *), void *arg)
{
    static void *_Atomic cache;
    __typeof__(pthread_create) *create = NEXT(pthread_create, &cache);
    int error = create ? create(newthread, attr, start_routine, arg) : EAGAIN;
    int inherits, policy, detached;
    struct sched_param wanted;

    if ((error != EPERM && error != EINVAL) || !attr ||
        pthread_attr_getinheritsched(attr, &inherits) || inherits != PTHREAD_EXPLICIT_SCHED ||
        pthread_attr_getschedpolicy(attr, &policy) || policy == SCHED_FIFO || policy == SCHED_RR ||
        pthread_attr_getschedparam(attr, &wanted) || pthread_attr_getdetachstate(attr, &detached))
        return error;
    pthread_attr_t inheriting = *attr;
    pthread_attr_setinheritsched(&inheriting, PTHREAD_INHERIT_SCHED);
    error = create(newthread, &inheriting, start_routine, arg);
    /* A detached thread may be gone already, and its handle with it. */
    if (!error && detached == PTHREAD_CREATE_JOINABLE)
        set_thread_policy(*newthread, policy, &wanted);
    return error;
}

#define SPAWN_PARAMETERS                                                                           \
    pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,                  \
        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]

static int spawn(__typeof__(posix_spawn) *next, SPAWN_PARAMETERS)
{
    int error = next ? next(pid, path, file_actions, attrp, argv, envp) : ENOSYS, policy;
    short flags, scheduling = POSIX_SPAWN_SETSCHEDULER | POSIX_SPAWN_SETSCHEDPARAM;
    struct sched_param wanted;
    pid_t child;

    if ((error != EPERM && error != EINVAL) || !attrp || posix_spawnattr_getflags(attrp, &flags) ||
        !(flags & scheduling) || posix_spawnattr_getschedpolicy(attrp, &policy) ||
        policy == SCHED_FIFO || policy == SCHED_RR || posix_spawnattr_getschedparam(attrp, &wanted))
        return error;
    posix_spawnattr_t inheriting = *attrp;
    posix_spawnattr_setflags(&inheriting, (short)(flags & ~scheduling));
    if ((error = next(&child, path, file_actions, &inheriting, argv, envp)))
        return error;
    set_policy(child, flags & POSIX_SPAWN_SETSCHEDULER ? policy : WIRE_UNCHANGED, &wanted);
    if (pid)
        *pid = child;
    return 0;
}

INTERPOSED int posix_spawn(SPAWN_PARAMETERS)
{
    static void *_Atomic cache;

    return spawn(NEXT(posix_spawn, &cache), pid, path, file_actions, attrp, argv, envp);
}

INTERPOSED int
posix_spawnp(SPAWN_PARAMETERS) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    static void *_Atomic cache;

    return spawn(NEXT(posix_spawnp, &cache), pid, path, file_actions, attrp, argv, envp);
}

#ifndef __SANITIZE_ADDRESS__
/* AddressSanitizer's runtime ends a program in which it is not the first library. */
INTERPOSED __attribute__((weak)) const char *__asan_default_options(void) // NOLINT
{
    return "verify_asan_link_order=0";
}
#endif
