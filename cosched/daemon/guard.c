#include "cosched/daemon/guard.h"

#include "cosched/daemon/log.h"
#include "cosched/daemon/privilege.h"
#include "cosched/daemon/rundir.h"
#include "cosched/daemon/startup.h"
#include "cosched/daemon/undo.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define LEAST_GRACE_NS (300 * NS_PER_MS)
#define MOST_GRACE_NS (400 * NS_PER_MS)
#define DYING_TIME_MS 50

static void keep_watch(struct journal *journal, pid_t daemon, int lease_fd, int lifeline_fd)
{
    struct pollfd events[] = {{lifeline_fd, POLLIN, 0}, {lease_fd, POLLIN, 0}};

    /* If we are stopped when the daemon dies, this wakes us. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    while (poll(events, 2, -1) <= 0)
        continue;

    bool lapsed = getppid() == daemon && !events[0].revents;
    if (lapsed)
        kill(daemon, SIGKILL);
    undo_realtime(journal);
    /* It may have been in the middle of a promotion. */
    poll(events, 1, DYING_TIME_MS);
    undo_realtime(journal);
    undo_everything(journal);

    log_line(LOG_ERR, "the daemon %s; the guard has restored every thread",
             lapsed ? "was stopped or stuck, and was killed" : "died");
    if (!journal_has_steps(journal))
        rundir_clear();
}

bool guard_start(struct guard *guard, struct journal *journal, struct problem *problem)
{
    pid_t daemon = getpid();
    int lifeline[2];
    char ready = 0;

    *guard = (struct guard){.lease_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
    if (guard->lease_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0 ||
        (guard->pid = fork()) < 0)
        return problem_set(problem, "cannot start the guard: %m");

    if (guard->pid == 0) {
        close(lifeline[1]);
        startup_close_stderr();
        if (privilege_assume(RANK_GUARD) && write(lifeline[0], &ready, 1) == 1)
            keep_watch(journal, daemon, guard->lease_fd, lifeline[0]);
        _exit(0);
    }
    close(lifeline[0]);
    guard->lifeline_fd = lifeline[1];
    return read(guard->lifeline_fd, &ready, 1) == 1 ||
           problem_set(problem, "the guard could not take its priority or drop its privileges");
}

void guard_promise(struct guard *guard, int64_t monotonic_ns)
{
    if (guard->lease_ns >= monotonic_ns + LEAST_GRACE_NS &&
        guard->lease_ns <= monotonic_ns + MOST_GRACE_NS)
        return;
    guard->lease_ns = monotonic_ns + MOST_GRACE_NS;
    struct itimerspec lapse = {
        .it_value = {guard->lease_ns / NS_PER_S, guard->lease_ns % NS_PER_S}};
    timerfd_settime(guard->lease_fd, TFD_TIMER_ABSTIME, &lapse, NULL);
}
