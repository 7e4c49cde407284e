#include "cosched/daemon/life.h"

#include "cosched/daemon/act/act.h"
#include "cosched/journal/undo.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/log.h"
#include "cosched/linux/process.h"
#include "cosched/linux/rundir.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

void life_recover(struct node *node, struct journal *previous)
{
    if (previous)
        undo_everything(previous);
    if (!previous || !journal_has_steps(previous)) {
        journal_close(previous);
        return;
    }
    log_line(LOG_NOTICE, "the last daemon died with steps running; its journal is undone");
    observe_dead_daemon(&node->facts, previous, clock_now() + REJOIN_TIME_NS);
}

bool life_start_helpers(struct helpers *helpers, int lock_fd, const char *policy_path,
                        struct problem *problem)
{
    int lifeline[2], orders[2];
    char ready;

    helper_hold(PROCESS_ISOLATE);
    /* If the guard is stopped when we die, its signal wakes it. */
    if ((helpers->lease_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0 ||
        (helpers->guard = helper_start(PROCESS_GUARD, SIGCONT, (char *[]){NULL},
                                       (int[]){helpers->lease_fd, lifeline[0], lock_fd, -1})) < 0)
        return problem_set(problem, "cannot start the guard: %m");
    close(lifeline[0]);
    helpers->lifeline_fd = lifeline[1];
    if (read(lifeline[1], &ready, 1) != 1)
        return problem_set(problem,
                           "the guard could not drop its privileges, or is of another release");

    int listen_fd = rundir_listen(WIRE_CONTROL_SOCKET, 0600, problem);
    if (listen_fd < 0)
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, orders) < 0 ||
        (helpers->clerk =
             helper_start(PROCESS_CLERK, SIGKILL, (char *[]){(char *)policy_path, NULL},
                          (int[]){orders[1], listen_fd, lock_fd, lifeline[1], -1})) < 0)
        return problem_set(problem, "cannot start the clerk: %m");
    close(orders[1]);
    helpers->clerk_fd = orders[0];
    helpers->spare_fd = dup3(orders[0], listen_fd, O_CLOEXEC);
    return true;
}

static void end_child(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

/* Returns false if the guard has not seen it through. */
static bool leave_undoing_to_guard(const struct helpers *helpers)
{
    siginfo_t info = {0};

    return helpers->guard > 0 && send(helpers->lifeline_fd, "", 1, MSG_NOSIGNAL) == 1 &&
           waitid(P_PID, helpers->guard, &info, WEXITED | WSTOPPED | WNOWAIT) == 0 &&
           info.si_code == CLD_EXITED && info.si_status == 0;
}

/*
 * Only what is quick is done under the lease. Undoing the rest can take seconds, so that is the
 * guard's work, and ours only once there is no guard to lose patience.
 */
void life_finish(struct node *node, bool for_good)
{
    if (node->acts.journal) {
        helpers_promise(&node->acts.helpers, clock_now());
        act_complete_journal(&node->acts, &node->facts);
        undo_realtime(node->acts.journal);
    }
    /* Otherwise the steps' plugins start another daemon, which reads the journal. */
    if (for_good)
        node_take_leave(node);
    end_child(node->acts.helpers.clerk);
    bool is_undone = leave_undoing_to_guard(&node->acts.helpers);
    end_child(node->acts.helpers.guard);
    if (!is_undone && node->acts.journal)
        undo_everything(node->acts.journal);
    if (!is_undone)
        undo_isolation();
    if (for_good || !node->facts.step_count)
        rundir_clear();
    clocksync_destroy(node->facts.grid.source);
}
