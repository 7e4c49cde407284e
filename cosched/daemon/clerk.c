#include "cosched/daemon/clerk.h"

#include "cosched/daemon/privilege.h"
#include "cosched/daemon/protect.h"
#include "cosched/daemon/ptp4l.h"
#include "cosched/daemon/rundir.h"
#include "cosched/daemon/startup.h"
#include "cosched/daemon/yield.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_ADMISSIONS 32 /* at once; more wait in the socket's queue */

struct desk {
    struct journal *journal;
    const char *policy_path;
    int daemon_fd;
    int listen_fd;
    struct clerk_order order;
    struct ptp4l ptp4l;
    struct starvation starvation;
    pid_t admissions[MAX_ADMISSIONS];
    int admission_count;
    pid_t isolator;                 /* 0 while none runs */
    struct isolation_plan isolated; /* as the last one was told */
};

union one_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static void send_report(int daemon_fd, struct clerk_report *report, int fd)
{
    union one_descriptor control = {.header = {.cmsg_len = CMSG_LEN(sizeof(fd)),
                                               .cmsg_level = SOL_SOCKET,
                                               .cmsg_type = SCM_RIGHTS}};
    struct iovec body = {report, sizeof(*report)};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};

    if (fd >= 0) {
        memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
    }
    sendmsg(daemon_fd, &message, 0);
}

bool clerk_receive(struct clerk *clerk, struct clerk_report *report, int *fd)
{
    union one_descriptor control;
    struct iovec body = {report, sizeof(*report)};
    struct msghdr message = {.msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};

    *fd = -1;
    close(clerk->spare_fd);
    bool whole = recvmsg(clerk->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == sizeof(*report);
    if (whole && CMSG_FIRSTHDR(&message))
        memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
    clerk->spare_fd = dup(clerk->fd);
    if (clerk->spare_fd < 0 && *fd >= 0) {
        admission_refuse(*fd, report->admission.job_id, WIRE_BLAME_NODE,
                         "coschedd has no descriptors left for another step");
        clerk->spare_fd = *fd;
        dup2(clerk->fd, clerk->spare_fd);
        return false;
    }
    return whole && (report->kind != CLERK_ADMITTED || *fd >= 0);
}

void clerk_order(const struct clerk *clerk, const struct clerk_order *order)
{
    send(clerk->fd, order, sizeof(*order), MSG_DONTWAIT);
}

static void admit(struct desk *desk)
{
    int fd = accept4(desk->listen_fd, NULL, NULL, SOCK_CLOEXEC);

    if (fd < 0) {
        usleep(10000); /* out of descriptors, perhaps, and we must not spin */
        return;
    }
    pid_t pid = fork();
    if (pid == 0) {
        struct clerk_report report = {.kind = CLERK_ADMITTED};
        /* Stuck in a file system, it must not keep the lock or the sockets from a new daemon. */
        startup_close_all_but(fd, desk->daemon_fd);
        if (privilege_assume(RANK_ADMISSION) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
            admission_decide(fd, desk->policy_path, &report.admission))
            send_report(desk->daemon_fd, &report, fd);
        _exit(0);
    }
    if (pid > 0)
        desk->admissions[desk->admission_count++] = pid;
    close(fd);
}

static void reap_admissions(struct desk *desk)
{
    for (int i = 0; i < desk->admission_count; i++)
        if (waitpid(desk->admissions[i], NULL, WNOHANG) != 0)
            desk->admissions[i--] = desk->admissions[--desk->admission_count];
}

/* A pass can take seconds, so it has a process of its own. */
static void tend_isolation(struct desk *desk, bool again)
{
    const struct isolation_plan *plan = &desk->order.isolation;

    if (desk->isolator && waitpid(desk->isolator, NULL, WNOHANG) == 0)
        return;
    desk->isolator = 0;
    if (isolation_plan_equal(plan, &desk->isolated) && !(again && plan->measures))
        return;
    pid_t pid = fork();
    if (pid == 0) {
        struct clerk_report report = {.kind = CLERK_ISOLATION};
        startup_close_all_but(desk->daemon_fd, -1);
        if (privilege_assume(RANK_ISOLATOR) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0) {
            report.isolation = isolation_carry_out(plan);
            send_report(desk->daemon_fd, &report, -1);
        }
        _exit(0);
    }
    if (pid > 0) {
        desk->isolator = pid;
        desk->isolated = *plan;
    }
}

static void obey(struct desk *desk)
{
    struct clerk_order order;
    enum starvation_effort effort = STARVATION_REST;
    bool scan = false, isolate_again = false;

    while (recv(desk->daemon_fd, &order, sizeof(order), MSG_DONTWAIT) == sizeof(order)) {
        scan |= order.scan || strcmp(order.protect, desk->order.protect) != 0;
        effort = order.starvation > effort ? order.starvation : effort;
        isolate_again |= order.isolate_again;
        desk->order = order;
    }
    for (size_t i = 0; i < JOURNAL_STEPS; i++) {
        struct journal_step *step = &desk->journal->steps[i];
        enum journal_step_state state = step->state;
        if (state == STEP_LIVE && step->should_yield)
            yield_lower(step);
        else if (state != STEP_VACANT)
            yield_lift(desk->journal, step);
        if (state == STEP_ENDED)
            journal_vacate_step(desk->journal, step);
    }
    ptp4l_tend(&desk->ptp4l, &desk->order.clock);
    tend_isolation(desk, isolate_again);
    if (scan)
        protect_scan(desk->journal, desk->order.protect);
    if (starvation_review(&desk->starvation, &desk->order.cpus, effort))
        send_report(desk->daemon_fd,
                    &(struct clerk_report){CLERK_STARVATION, .starvation = desk->starvation}, -1);
}

static void work(struct desk *desk)
{
    struct signalfd_siginfo signal_info;
    sigset_t children;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int child_fd = signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC);

    while (child_fd >= 0) {
        struct clerk_report report = {.kind = CLERK_PTP4L_EXITED};
        struct pollfd events[] = {
            {desk->daemon_fd, POLLIN, 0},
            {desk->admission_count < MAX_ADMISSIONS ? desk->listen_fd : -1, POLLIN, 0},
            {child_fd, POLLIN, 0},
            {desk->ptp4l.pid ? desk->ptp4l.output_fd : -1, POLLIN, 0},
        };
        if ((poll(events, 4, -1) < 0 && errno != EINTR) || (events[0].revents & POLLHUP))
            return;
        if (events[3].revents && ptp4l_hear(&desk->ptp4l, &report.cause))
            send_report(desk->daemon_fd, &report, -1);
        if (events[2].revents && read(child_fd, &signal_info, sizeof(signal_info)) > 0) {
            reap_admissions(desk);
            tend_isolation(desk, false);
        }
        if (events[1].revents)
            admit(desk);
        if (events[0].revents)
            obey(desk);
    }
}

bool clerk_start(struct clerk *clerk, struct journal *journal, const char *policy_path,
                 struct problem *problem)
{
    struct desk desk = {.journal = journal, .policy_path = policy_path};
    pid_t daemon = getpid();
    int pair[2];

    desk.listen_fd = rundir_listen(WIRE_CONTROL_SOCKET, 0600, problem);
    if (desk.listen_fd < 0)
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0 ||
        (clerk->pid = fork()) < 0)
        return problem_set(problem, "cannot start the clerk: %m");

    if (clerk->pid == 0) {
        close(pair[0]);
        desk.daemon_fd = pair[1];
        startup_close_stderr();
        if (privilege_assume(RANK_CLERK) && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
            getppid() == daemon)
            work(&desk);
        _exit(1);
    }
    close(pair[1]);
    close(desk.listen_fd);
    clerk->fd = pair[0];
    clerk->spare_fd = dup(clerk->fd);
    return true;
}
