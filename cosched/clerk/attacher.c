/* Keeping cosched-attach, and so the observer, for as long as the daemon orders it. */
#include "cosched/clerk/clerk.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER "cosched-attach"

/* Its end takes as long as the kernel needs to detach the programs, so it is reaped later. */
static void dismiss(struct attacher *attacher)
{
    if (!attacher->pid)
        return;
    kill(attacher->pid, SIGKILL);
    close(attacher->fd);
    id_list_add(&attacher->dying, attacher->pid);
    attacher->pid = 0;
    attacher->deadline_ns = 0;
}

static void fail(struct attacher *attacher, int daemon_fd, const char *what)
{
    struct news news = {.kind = NEWS_OBSERVER, .observer = {attacher->number}};

    problem_set(&news.observer.failure, HELPER " %s", what);
    dismiss(attacher);
    news_send(daemon_fd, &news, NULL, 0);
}

/* It answers by way of us, so that the daemon hears nothing out of order or twice. */
static bool start(struct attacher *attacher, bool may_rest)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    pid_t pid = helper_start(PROCESS_ATTACH, SIGKILL,
                             (char *[]){may_rest ? "may-rest" : NULL, NULL}, (int[]){ends[1], -1});
    int error = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        errno = error;
        return false;
    }
    attacher->pid = pid;
    attacher->fd = ends[0];
    attacher->rests = false;
    attacher->deadline_ns = clock_now() + ATTACHER_PATIENCE_S * NS_PER_S;
    return true;
}

void attacher_obey(struct attacher *attacher, struct observer_order order, int daemon_fd)
{
    struct problem cause;

    if (order.number != attacher->number) {
        dismiss(attacher);
        attacher->number = order.number;
        if (order.number && !start(attacher, order.may_rest)) {
            problem_set(&cause, "cannot be started: %m");
            fail(attacher, daemon_fd, cause.text);
        }
    }
    if (attacher->pid && order.rests != attacher->rests &&
        send(attacher->fd, &order.rests, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1)
        attacher->rests = order.rests;
}

void attacher_hear(struct attacher *attacher, int daemon_fd)
{
    struct news news;
    int maps[NEWS_MAX_FDS];

    if (!news_receive(attacher->fd, &news, maps)) {
        fail(attacher, daemon_fd,
             attacher->deadline_ns ? "has died, or is of another release" : "has died");
        return;
    }
    size_t count = *news.observer.failure.text ? 0 : NEWS_MAX_FDS;
    attacher->deadline_ns = 0;
    news.observer.number = attacher->number;
    news_send(daemon_fd, &news, maps, count);
    for (size_t i = 0; i < count; i++)
        close(maps[i]);
    if (!count)
        dismiss(attacher);
}

void attacher_tend(struct attacher *attacher, int daemon_fd)
{
    struct id_list *dying = &attacher->dying;
    struct problem cause;
    siginfo_t stopped = {0};

    for (size_t i = dying->count; i-- > 0;)
        if (waitpid(dying->ids[i], NULL, WNOHANG) != 0)
            dying->ids[i] = dying->ids[--dying->count];
    /* Once it has answered it has nothing left to do, and may as well be stopped. */
    if (!attacher->deadline_ns)
        return;
    if (waitid(P_PID, attacher->pid, &stopped, WSTOPPED | WNOHANG) == 0 && stopped.si_pid) {
        fail(attacher, daemon_fd, "was stopped");
    } else if (clock_now() >= attacher->deadline_ns) {
        problem_set(&cause, "has not attached the observer within %d s", ATTACHER_PATIENCE_S);
        fail(attacher, daemon_fd, cause.text);
    }
}

int attacher_patience_ms(const struct attacher *attacher)
{
    if (!attacher->deadline_ns)
        return -1;
    int64_t left_ns = attacher->deadline_ns - clock_now();
    return left_ns < 0 ? 0 : (int)(left_ns / NS_PER_MS) + 1;
}
