#include "pmix-hook/sched/level.h"

#include "pmix-hook/next.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE_S 1
#define NO_ANSWER EXDEV

long (*level_syscall(void))(long number, ...)
{
    static void *_Atomic cache;

    return NEXT(syscall, &cache);
}

/* Looking it up takes a lock, which a signal handler or the child of a fork may find taken. */
__attribute__((constructor)) static void initialize(void)
{
    level_syscall();
}

/* By bare system calls, since the calls that we stand in for are no cancellation points. */
static bool exchange(long fd, struct wire_own_level *message)
{
    long (*call)(long, ...) = level_syscall();
    const char *path = secure_getenv("COSCHED_SOCKET");
    struct sockaddr_un address = {AF_UNIX, WIRE_PUBLIC_SOCKET};
    struct timespec left = {PATIENCE_S, 0}; /* the kernel counts it down */
    long size = sizeof(*message);

    if (path && *path && strlen(path) < sizeof(address.sun_path))
        memcpy(address.sun_path, path, strlen(path) + 1);
    if (call(SYS_connect, fd, &address, sizeof(address)) < 0 ||
        call(SYS_sendto, fd, message, size, MSG_NOSIGNAL, NULL, 0) < 0)
        return false;
    while (call(SYS_ppoll, &(struct pollfd){(int)fd, POLLIN, 0}, 1, &left, NULL, 0) < 0 &&
           errno == EINTR)
        continue;
    return call(SYS_recvfrom, fd, message, size, 0, NULL, NULL) == size;
}

/* Returns the daemon's error. */
static int ask(struct wire_own_level *message)
{
    long (*call)(long, ...) = level_syscall();
    long fd = call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    message->header = (struct wire_header){WIRE_MAGIC, 2, WIRE_OWN_LEVEL};
    message->caller = (int32_t)call(SYS_getpid);
    if (!message->tid)
        message->tid = (int32_t)call(SYS_gettid);
    bool answered = fd >= 0 && exchange(fd, message);
    if (fd >= 0)
        call(SYS_close, fd);
    return answered ? message->error : NO_ANSWER;
}

static bool is_realtime(int policy)
{
    return (policy & ~SCHED_RESET_ON_FORK) == SCHED_FIFO ||
           (policy & ~SCHED_RESET_ON_FORK) == SCHED_RR;
}

static bool may_be_ours(long policy)
{
    return policy == SCHED_IDLE || (policy > 0 && policy & SCHED_RESET_ON_FORK);
}

bool level_may_be_torn(pid_t tid, int policy)
{
    struct timespec slice;

    if (policy != SCHED_FIFO && policy != SCHED_RR)
        return false;
    level_syscall()(SYS_sched_rr_get_interval, tid, &slice); /* takes the lock that a flip holds */
    return true;
}

int level_policy(pid_t tid)
{
    int policy = (int)level_syscall()(SYS_sched_getscheduler, tid);

    return level_may_be_torn(tid, policy) ? (int)level_syscall()(SYS_sched_getscheduler, tid)
                                          : policy;
}

int level_change(pid_t tid, int policy, int priority, int nice)
{
    int refusal = errno;

    if (refusal != EPERM && refusal != EINVAL && refusal != EACCES)
        return -1;
    int error = ask(&(struct wire_own_level){.tid = tid, policy, priority, nice});
    bool asks_for_more =
        policy != WIRE_UNCHANGED && is_realtime(policy) && !(policy & SCHED_RESET_ON_FORK);

    /* With no daemon to tell, a harmless call is better passed over than failed. */
    if (error == NO_ANSWER && priority != WIRE_UNCHANGED && !asks_for_more &&
        (refusal == EPERM || !priority) && may_be_ours(level_policy(tid)))
        error = 0;
    errno = refusal;
    return error ? -1 : 0;
}

int level_get(pid_t tid, int *policy, int *priority)
{
    struct wire_own_level own = {.tid = tid, WIRE_UNCHANGED, WIRE_UNCHANGED, WIRE_UNCHANGED};

    if ((*policy = level_policy(tid)) < 0 || level_syscall()(SYS_sched_getparam, tid, priority) < 0)
        return -1;
    /* A flip may have come between the two. */
    int error = may_be_ours(*policy) || *priority ? ask(&own) : ESRCH;
    if (!error ||
        (error == NO_ANSWER && (*policy & SCHED_RESET_ON_FORK || !is_realtime(*policy)))) {
        *policy = error ? SCHED_OTHER : own.policy;
        *priority = error ? 0 : own.priority;
    }
    return 0;
}
