/* coschedd: starts its guard and its clerk, runs the loop, and leaves the node as it found it. */
#include "config.h"
#include "cosched/daemon/accounting.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/loop.h"
#include "cosched/daemon/privilege.h"
#include "cosched/daemon/rundir.h"
#include "cosched/daemon/startup.h"
#include "cosched/daemon/undo.h"
#include "cosched/wire/wire.h"
#include "paths.h"

#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOCK_WAIT_MS 2000
#define REJOIN_TIME_NS (700 * NS_PER_MS)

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
    static const struct option options[] = {
        {"conf", required_argument, NULL, 'c'},
        {"foreground", no_argument, NULL, 'f'},
        {"on-demand", no_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {"stop", no_argument, NULL, 's'},
        {0},
    };
    struct arguments arguments = {.policy_path = POLICY_PATH};
    int option;

    while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1 && option != '?') {
        if (option == 'c')
            arguments.policy_path = optarg;
        else if (option == 's')
            arguments.stop = true;
        else if (option == 'f' || option == 'd')
            arguments.on_demand = option == 'd';
        else
            exit(fputs(option == 'h' ? usage : "coschedd " COSCHED_VERSION "\n", stdout) < 0);
    }
    if (option == '?' || optind < argc) {
        fputs(usage, stderr);
        exit(2);
    }
    return arguments;
}

/* Undoes what a daemon and a guard that died together have left. */
static void recover(struct node *node)
{
    struct journal *previous = journal_open();

    if (!previous)
        return;
    undo_everything(previous);
    if (journal_has_steps(previous)) {
        log_line(LOG_NOTICE, "the last daemon died with steps running; its journal is undone");
        node->previous = previous;
        node->rejoins_until_ns = instant_now().monotonic_ns + REJOIN_TIME_NS;
    } else {
        journal_close(previous);
    }
}

static bool load_policy(const char *path, struct node_policy *settings, struct problem *problem)
{
    struct policy *policy = policy_load(path, true, problem);
    bool loaded = policy;

    if (loaded)
        *settings = policy->node;
    policy_free(policy);
    return loaded;
}

static bool catch_signals(int *signal_fd, struct problem *problem)
{
    sigset_t signals;

    signal(SIGHUP, SIG_IGN); /* the policy is read anew for each step anyway */
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    /* The guard and the clerk keep these blocked, so a signal to all of us ends us in order. */
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    return *signal_fd >= 0 || problem_set(problem, "signalfd: %m");
}

static bool take_priority(struct problem *problem)
{
    return task_set_level(0, (struct level){LEVEL_FIFO, RUNG_DAEMON}) ||
           problem_set(problem, "the kernel refuses real-time priority to coschedd, which needs "
                                "CAP_SYS_NICE and a CPU cgroup with a real-time budget: %m");
}

static bool start(struct node *node, const struct arguments *arguments, int *signal_fd,
                  struct problem *problem)
{
    struct node_policy policy;

    if (arguments->on_demand && !startup_detach(problem))
        return false;
    bool may_run = take_priority(problem);
    recover(node);
    /* On demand, the first step brings the policy, and hears of any fault in it. */
    if (!may_run ||
        (!arguments->on_demand && !load_policy(arguments->policy_path, &policy, problem)))
        return false;

    if (!catch_signals(signal_fd, problem) || !(node->journal = journal_create(problem)) ||
        !guard_start(&node->guard, node->journal, problem) ||
        !clerk_start(&node->clerk, node->journal, arguments->policy_path, problem))
        return false;
    if (!privilege_assume(RANK_DAEMON))
        return problem_set(problem, "cannot drop privileges: %m");
    node->loadavg_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    return arguments->on_demand || node_set_policy(node, &policy, problem);
}

static void end_child(pid_t pid)
{
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

/* The guard goes last, and takes over if we get stuck. */
static void finish(struct node *node, bool for_good)
{
    if (node->journal) {
        guard_promise(&node->guard, instant_now().monotonic_ns);
        undo_realtime(node->journal);
        end_child(node->clerk.pid);
        undo_everything(node->journal);
        end_child(node->guard.pid);
    }
    if (node->grid.source)
        clocksync_destroy(node->grid.source);
    /* Otherwise the steps' plugins start another daemon, which reads the journal. */
    if (for_good || !node->step_count)
        rundir_clear();
    for (size_t i = 0; for_good && i < node->step_count; i++) {
        accounting_send(node->steps[i]);
        wire_send_word(node->steps[i]->fd, WIRE_FAREWELL, WIRE_BLAME_NODE,
                       "coschedd was told to exit");
    }
}

/* The steps of a daemon that must be killed start another, which can then be asked politely. */
static int stop_running_daemon(struct node *node)
{
    static const int signals[] = {SIGTERM, SIGKILL, SIGTERM};
    enum rundir_lock lock = RUNDIR_BUSY;
    struct problem problem;

    for (size_t i = 0; lock == RUNDIR_BUSY && i < sizeof(signals) / sizeof(*signals); i++) {
        int fd = wire_connect(WIRE_PUBLIC_SOCKET, LOCK_WAIT_MS);
        if (fd >= 0 && wire_peer(fd) > 0)
            kill(wire_peer(fd), signals[i]);
        if (signals[i] == SIGKILL)
            usleep(REJOIN_TIME_NS / NS_PER_US);
        lock = rundir_lock(LOCK_WAIT_MS, &problem);
    }
    if (lock != RUNDIR_LOCKED) {
        fprintf(stderr, "coschedd: %s\n", problem.text);
        return 1;
    }
    recover(node);
    isolation_carry_out(&(struct isolation_plan){0});
    rundir_clear();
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

    enum rundir_lock lock = rundir_lock(arguments.on_demand ? 0 : LOCK_WAIT_MS, &problem);
    if (lock == RUNDIR_BUSY && arguments.on_demand)
        return 0;
    if (lock != RUNDIR_LOCKED || !start(&node, &arguments, &signal_fd, &problem) ||
        !(server = server_create(&node, &problem))) {
        if (lock == RUNDIR_LOCKED)
            finish(&node, true);
        fprintf(stderr, "coschedd: %s\n", problem.text);
        log_line(LOG_ERR, "cannot start: %s", problem.text);
        return 1;
    }

    log_line(LOG_INFO, "version " COSCHED_VERSION " started");
    startup_close_stderr();
    enum loop_end end = loop_run(&node, server, signal_fd, arguments.on_demand);
    finish(&node, end != LOOP_CHILD_LOST);
    log_line(LOG_INFO, "exiting%s", end == LOOP_IDLE ? ", as no step needs it" : "");
    return end == LOOP_CHILD_LOST;
}
