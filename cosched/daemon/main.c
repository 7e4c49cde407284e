/* coschedd: starts its guard and its clerk, runs the loop, and leaves the node as it found it. */
#include "cosched/daemon/life.h"
#include "cosched/daemon/loop.h"
#include "cosched/linux/cgroups.h"
#include "cosched/linux/log.h"
#include "cosched/linux/process.h"
#include "cosched/linux/rundir.h"
#include "cosched/linux/startup.h"
#include "cosched/linux/usage.h"
#include "cosched/orders/counters.h"
#include "paths.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define LOCK_WAIT_MS 2000
#define MAPPED_FROM_BYTES (128 * 1024)
#define NO_PRIORITY                                                                                \
    "the kernel refuses real-time priority to %s, which needs CAP_SYS_NICE and a CPU cgroup with " \
    "a real-time budget"

static const char usage[] =
    "Usage: coschedd [--conf PATH] [--foreground | --on-demand | --stop]\n"
    "Flips co-scheduled job steps between their levels on this node.\n\n"
    "  --conf PATH   the policy (" POLICY_PATH ")\n"
    "  --foreground  run until SIGTERM; the default\n"
    "  --on-demand   detach, and exit when idle; the Slurm plugin starts it so\n"
    "  --stop        end the running daemon, and wait until all is restored\n"
    "  --version     print the version\n";

struct arguments {
    const char *policy_path;
    bool on_demand;
    bool stop;
};

static struct arguments parse_arguments(int argc, char **argv)
{
    struct arguments arguments = {.policy_path = POLICY_PATH};
    bool foreground = false, version = false;
    const struct tool_option table[] = {
        {"conf", .text = &arguments.policy_path},
        {"foreground", .flag = &foreground},
        {"on-demand", .flag = &arguments.on_demand},
        {"stop", .flag = &arguments.stop},
        {"version", .flag = &version},
        {0},
    };

    read_options(argc, argv, table, usage, 0);
    if (version)
        exit(puts("coschedd " COSCHED_VERSION) < 0);
    arguments.on_demand &= !foreground;
    return arguments;
}

static bool catch_signals(int *signal_fd, struct problem *problem)
{
    sigset_t signals;

    signal(SIGHUP, SIG_IGN); /* the policy is read anew for each step anyway */
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return *signal_fd >= 0 || problem_set(problem, "signalfd: %m");
}

/* Where the kernel refuses it, the daemon can still watch. */
static bool take_priority(struct node *node, struct problem *problem)
{
    struct level level = {LEVEL_FIFO, RUNG_DAEMON};

    /* A unit's cgroup has no real-time budget, and the root has. */
    if (!task_set_level(0, level))
        cgroups_leave_cpu();
    if (!task_set_level(0, level)) {
        problem_set(&node->why_only_watches, NO_PRIORITY ": %m", "coschedd");
        return true;
    }
    /* Under a step's filter that call succeeds and changes nothing. */
    return process_has_rung(PROCESS_DAEMON, 0) ||
           problem_set(problem, "coschedd cannot take its priority inside a co-scheduled step; "
                                "start it from outside any job");
}

/* Nothing may be raised that the guard could not lower again. */
static void check_ladder(struct node *node)
{
    struct problem *why = &node->why_only_watches;

    if (!*why->text && !process_has_rung(PROCESS_GUARD, node->acts.helpers.guard))
        problem_set(why, NO_PRIORITY, "cosched-guard");
    if (*why->text)
        log_line(LOG_WARNING, "only classes with Favored=none can run: %s", why->text);
}

static bool start(struct node *node, const struct arguments *arguments, int lock_fd, int *signal_fd,
                  struct problem *problem)
{
    if (arguments->on_demand && !startup_detach(problem))
        return false;
    bool may_run = take_priority(node, problem);
    life_recover(node, journal_open());
    /* On demand, the first step brings the policy, and hears of any fault in it. */
    struct policy *policy = may_run && !arguments->on_demand
                                ? policy_load(arguments->policy_path, true, problem)
                                : NULL;
    if (!may_run || !(policy || arguments->on_demand))
        return false;
    struct node_policy settings = policy ? policy->node : (struct node_policy){0};
    policy_free(policy);

    if (!catch_signals(signal_fd, problem))
        return false;
    if (!(node->acts.journal = journal_create(problem)))
        return false;
    counters_open(COUNTERS_PATH); /* after the journal, which needs the room more */
    if (!life_start_helpers(&node->acts.helpers, lock_fd, arguments->policy_path, problem))
        return false;
    if (!process_assume(PROCESS_DAEMON))
        return problem_set(problem, "cannot drop privileges: %m");
    check_ladder(node);
    /* What is allocated from here on is locked nowhere, and takes memory only as it is used. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES);
    if (!node_start(node, arguments->on_demand))
        return problem_set(problem, "out of memory");
    return arguments->on_demand || observe_policy(&node->facts, &settings, problem);
}

static struct server *open_server(struct node *node, struct problem *problem)
{
    int fd = rundir_listen(WIRE_PUBLIC_SOCKET, 0666, problem);
    struct server *server = fd < 0 ? NULL : server_create(&node->facts, fd);

    if (fd >= 0 && !server)
        problem_set(problem, "cannot serve " WIRE_PUBLIC_SOCKET ": %m");
    return server;
}

/* The steps of a daemon that must be killed start another, which can then be asked politely. */
static int stop_running_daemon(struct node *node)
{
    static const int signals[] = {SIGTERM, SIGKILL, SIGTERM};
    int lock_fd = RUNDIR_BUSY;
    struct problem problem;

    for (size_t i = 0; lock_fd == RUNDIR_BUSY && i < sizeof(signals) / sizeof(*signals); i++) {
        int fd = wire_connect(WIRE_PUBLIC_SOCKET, LOCK_WAIT_MS);
        if (fd >= 0 && wire_peer(fd) > 0)
            kill(wire_peer(fd), signals[i]);
        if (signals[i] == SIGKILL)
            usleep(REJOIN_TIME_NS / NS_PER_US);
        lock_fd = rundir_lock(LOCK_WAIT_MS, &problem);
    }
    if (lock_fd < 0) {
        fprintf(stderr, "coschedd: %s\n", problem.text);
        return 1;
    }
    life_recover(node, journal_open());
    life_finish(node, true);
    wait(NULL); /* for the undoing of isolation */
    return 0;
}

int main(int argc, char **argv)
{
    static struct node node;
    static struct server *server;
    struct arguments arguments = parse_arguments(argc, argv);
    struct problem problem;
    int signal_fd = -1;

    if (geteuid() != 0) {
        fputs("coschedd: only root can run the daemon\n", stderr);
        return 1;
    }
    startup_reset();
    if (arguments.stop)
        return stop_running_daemon(&node);
    if (arguments.on_demand)
        startup_leave_mounts(arguments.policy_path);

    /* It lasts until the daemon, its guard and its clerk have all gone. */
    int lock_fd = rundir_lock(arguments.on_demand ? 0 : LOCK_WAIT_MS, &problem);
    if (lock_fd == RUNDIR_BUSY && arguments.on_demand)
        return 0;
    if (lock_fd < 0 || !start(&node, &arguments, lock_fd, &signal_fd, &problem) ||
        !(server = open_server(&node, &problem))) {
        if (lock_fd >= 0)
            life_finish(&node, true);
        fprintf(stderr, "coschedd: %s\n", problem.text);
        log_line(LOG_ERR, "cannot start: %s", problem.text);
        return 1;
    }

    log_line(LOG_INFO, "version " COSCHED_VERSION " started");
    /* The launcher reads our standard error to its end, and takes silence for success. */
    dup2(STDIN_FILENO, STDERR_FILENO);
    enum loop_end end = loop_run(&node, server, signal_fd, arguments.on_demand);
    life_finish(&node, end != LOOP_CHILD_LOST);
    log_line(LOG_INFO, "exiting%s",
             end == LOOP_IDLE       ? ", as no step needs it"
             : end == LOOP_OUTDATED ? ", as its file has been replaced"
                                    : "");
    /* On this status, the unit starts the new daemon. */
    return end == LOOP_OUTDATED ? EX_TEMPFAIL : end == LOOP_CHILD_LOST;
}
