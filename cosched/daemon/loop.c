#include "cosched/daemon/loop.h"

#include "cosched/daemon/isolation/plan.h"
#include "cosched/daemon/log.h"
#include "cosched/wire/wire.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_NS (50 * NS_PER_MS)
#define COLD_POLL_NS (200 * NS_PER_MS)
#define CHORES_AT_NS (950 * NS_PER_MS) /* under KernelGuard=avoid, always in a window */
#define FLIP_CLEARANCE_NS (500 * NS_PER_US)
#define SETTLING_NS NS_PER_MS        /* for threads to get back on their CPUs after a window */
#define IDLE_GRACE_NS (2 * NS_PER_S) /* with nothing real-time, the guard need not be hasty */
#define LINGER_NS (10 * NS_PER_S)

enum {
    EVENT_SIGNAL,
    EVENT_CLERK,
    EVENT_CLOCK,
    EVENT_SERVER,
    EVENT_FIRST_STEP
};

struct loop {
    struct node *node;
    struct server *server;
    int signal_fd;
    bool on_demand;
    int64_t tick_ns;
    int64_t chores_ns;
    int64_t used_ns; /* when there last was a step */
    bool running;
    enum loop_end end;
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The monotonic time at which grid time is next `phase_ns` past a multiple of `interval_ns`. */
static int64_t next_on_grid(struct grid *grid, int64_t interval_ns, int64_t phase_ns)
{
    /* With a margin, lest a timer that fired a hair early fire again at once. */
    int64_t margin_ns = interval_ns / 10, grid_ns = grid_read(grid) + margin_ns;
    int64_t past_ns = ((grid_ns - phase_ns) % interval_ns + interval_ns) % interval_ns;

    return grid->now.monotonic_ns + margin_ns + interval_ns - past_ns;
}

static void schedule_tick(struct loop *loop, bool clients_wait)
{
    struct grid *grid = &loop->node->grid;

    if (grid->source && grid->reading.error_ns == CLOCKSYNC_UNBOUNDED)
        loop->chores_ns = earlier(loop->chores_ns, next_on_grid(grid, COLD_POLL_NS, 0));
    loop->tick_ns =
        loop->node->step_count || clients_wait ? next_on_grid(grid, TICK_NS, 0) : loop->chores_ns;
}

static void tick(struct loop *loop)
{
    struct node *node = loop->node;

    node_tick(node);
    if (instant_now().monotonic_ns > loop->chores_ns - TICK_NS / 2) {
        node_do_chores(node);
        loop->chores_ns = next_on_grid(&node->grid, NS_PER_S, CHORES_AT_NS);
    }
    schedule_tick(loop, server_resume(loop->server));
}

static void stop(struct loop *loop, enum loop_end end)
{
    loop->running = false;
    loop->end = end;
}

static void check_child(struct loop *loop, pid_t pid, const char *name)
{
    siginfo_t info = {0};

    /* It is not reaped, so that its id stays ours to signal. */
    if (waitid(P_PID, pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 && !info.si_pid)
        return;
    log_line(LOG_ERR, "the %s %s; the daemon restores every thread and exits", name,
             info.si_code == CLD_STOPPED ? "was stopped" : "died");
    stop(loop, LOOP_CHILD_LOST);
}

static void hear_signal(struct loop *loop)
{
    struct signalfd_siginfo info;

    if (read(loop->signal_fd, &info, sizeof(info)) != sizeof(info))
        return;
    if (info.ssi_signo != SIGCHLD) {
        stop(loop, LOOP_TOLD);
        return;
    }
    check_child(loop, loop->node->guard.pid, "guard");
    check_child(loop, loop->node->clerk.pid, "clerk");
}

/* For cosched doctor, whose policy may be a draft, and so must not touch a clock that is in use. */
static void measure_clock(struct loop *loop, const struct node_policy *policy, int fd)
{
    struct node *node = loop->node;
    struct problem problem = {""};
    bool idle = loop->on_demand && !node->step_count && !node->grid.settings.ptp_master;
    bool done = !idle || node_set_policy(node, policy, &problem);

    loop->used_ns = instant_now().monotonic_ns;
    wire_send_word(fd, done ? WIRE_ADMITTED : WIRE_REFUSED, WIRE_BLAME_NODE, problem.text);
    close(fd);
}

static void hear_clerk(struct loop *loop)
{
    struct node *node = loop->node;
    struct clerk_report report;
    int fd;

    if (!clerk_receive(&node->clerk, &report, &fd))
        return;
    if (report.kind == CLERK_PTP4L_EXITED) {
        node->grid.ptp4l_trouble = report.cause;
        return;
    }
    if (report.kind == CLERK_ISOLATION) {
        plan_note_result(node, &report.isolation);
        return;
    }
    if (report.kind == CLERK_STARVATION) {
        for (size_t i = 0; i < node->step_count; i++)
            step_note_starvation(node->steps[i], &report.starvation);
        return;
    }
    guard_promise(&node->guard, instant_now().monotonic_ns);
    if (report.admission.flags & WIRE_CLOCK_ONLY)
        measure_clock(loop, &report.admission.policy, fd);
    else
        node_add_step(node, &report.admission, fd);
    loop->tick_ns = earlier(loop->tick_ns, next_on_grid(&node->grid, TICK_NS, 0));
}

/* Handles one event at most, so that the time is checked between any two. */
static void wait_until(struct loop *loop, int64_t wake_ns)
{
    struct node *node = loop->node;
    struct pollfd events[EVENT_FIRST_STEP + JOURNAL_STEPS];

    events[EVENT_SIGNAL].fd = loop->signal_fd;
    events[EVENT_CLERK].fd = node->clerk.fd;
    events[EVENT_CLOCK].fd = node->grid.source ? clocksync_fd(node->grid.source) : -1;
    events[EVENT_SERVER].fd = server_fd(loop->server);
    for (size_t i = 0; i < node->step_count; i++)
        events[EVENT_FIRST_STEP + i].fd = node->steps[i]->fd;
    for (size_t i = 0; i < EVENT_FIRST_STEP + node->step_count; i++)
        events[i].events = POLLIN;

    int64_t left_ns = wake_ns - earlier(wake_ns, instant_now().monotonic_ns);
    struct timespec timeout = {left_ns / NS_PER_S, left_ns % NS_PER_S};
    if (ppoll(events, EVENT_FIRST_STEP + node->step_count, &timeout, NULL) <= 0)
        return;

    /* Ends come before admissions, lest a step clash with the one that it follows. */
    for (size_t i = 0; i < node->step_count; i++) {
        if (events[EVENT_FIRST_STEP + i].revents) {
            node_remove_step(node, node->steps[i]);
            return;
        }
    }
    if (events[EVENT_SIGNAL].revents) {
        hear_signal(loop);
    } else if (events[EVENT_CLERK].revents & POLLHUP) {
        log_line(LOG_ERR, "the clerk died; the daemon restores every thread and exits");
        stop(loop, LOOP_CHILD_LOST);
    } else if (events[EVENT_CLERK].revents) {
        hear_clerk(loop);
    } else if (events[EVENT_CLOCK].revents) {
        clocksync_receive(node->grid.source, instant_now());
    } else {
        server_serve(loop->server);
        if (!node->step_count)
            loop->tick_ns = earlier(loop->tick_ns, next_on_grid(&node->grid, TICK_NS, 0));
    }
}

enum loop_end loop_run(struct node *node, struct server *server, int signal_fd, bool on_demand)
{
    struct loop loop = {
        node, server, signal_fd, on_demand, .used_ns = instant_now().monotonic_ns, .running = true};

    while (loop.running) {
        int64_t now_ns = instant_now().monotonic_ns, flip_ns = node_next_flip(node);
        /* A tick just before a flip would make it late, so it comes after. */
        bool flip_first =
            flip_ns - FLIP_CLEARANCE_NS < loop.tick_ns && now_ns < loop.tick_ns + TICK_NS;
        int64_t wake_ns = flip_first ? flip_ns : earlier(flip_ns, loop.tick_ns);

        if (node->step_count)
            loop.used_ns = now_ns;
        guard_promise(&node->guard, (wake_ns > now_ns ? wake_ns : now_ns) +
                                        (node->step_count ? 0 : IDLE_GRACE_NS));
        if (now_ns < wake_ns)
            wait_until(&loop, wake_ns);
        else if (now_ns < flip_ns)
            tick(&loop);
        else if (node_flip(node))
            loop.tick_ns = instant_now().monotonic_ns + SETTLING_NS;

        if (on_demand && !node->step_count && !node->grid.settings.ptp_master &&
            now_ns > loop.used_ns + LINGER_NS)
            stop(&loop, LOOP_IDLE);
    }
    return loop.end;
}
