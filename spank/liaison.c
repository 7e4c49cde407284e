#include "spank/liaison.h"

#include "cosched/wire/wire.h"
#include "spank/join.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define MAX_QUICK_LOSSES 3
#define QUICK_S 60
#define LEAVE_S 4 /* long enough to start a daemon that mends, on a node that the job hogs */

static bool describe_tasks(struct liaison *liaison)
{
    struct wire_join *request = &liaison->request;
    char path[32];
    cpu_set_t cpus;

    for (size_t i = 0; i < liaison->task_count; i++) {
        if (sched_getaffinity(liaison->tasks[i], sizeof(cpus), &cpus) < 0)
            return problem_set(&liaison->refusal, "cannot read a task's CPUs (at most %d): %m",
                               CPU_SETSIZE);
        CPU_OR(&request->cpus, &request->cpus, &cpus);
    }
    snprintf(path, sizeof(path), "/proc/%d/cgroup", liaison->tasks[0]);
    FILE *file = fopen(path, "re");
    if (file) {
        request->cgroups[fread(request->cgroups, 1, sizeof(request->cgroups) - 1, file)] = '\0';
        fclose(file);
    }
    return true;
}

static void tell(const struct liaison *liaison, const char *text, const char *more)
{
    slurm_spank_log("cosched: %s: %s%s", liaison->node_name, text, more);
}

/* Passes on notices until the connection closes. Returns true if the daemon meant to close it. */
static bool relay(struct liaison *liaison, int fd)
{
    struct pollfd events[] = {{fd, POLLIN, 0}, {liaison->command_fd, POLLIN, 0}};
    union {
        struct wire_header header;
        struct wire_word word;
        struct wire_tally tally;
    } message;

    for (;;) {
        if (poll(events, 2, -1) < 0)
            continue;
        if (events[1].revents) {
            shutdown(fd, SHUT_WR);
            events[1].fd = -1;
        } else if (wire_receive(fd, &message, sizeof(message)) < 0) {
            return events[1].fd < 0;
        } else if (message.header.type == WIRE_TALLY) {
            liaison->request.tally = message.tally;
        } else if (message.header.type == WIRE_FAREWELL) {
            tell(liaison, message.word.text, "; the step runs normally from here");
            return true;
        } else {
            tell(liaison, message.word.text, "");
        }
    }
}

static void stay_joined(struct liaison *liaison, int fd)
{
    struct problem problem;
    struct wire_word verdict;
    int losses = 0;

    liaison->request.flags = (liaison->request.flags | WIRE_REJOIN) & ~WIRE_STRICT;
    while (fd >= 0) {
        time_t joined = time(NULL);
        bool orderly = relay(liaison, fd);
        close(fd);
        if (orderly)
            return;

        losses = time(NULL) - joined < QUICK_S ? losses + 1 : 1;
        if (losses > MAX_QUICK_LOSSES || liaison->leaving) {
            /* The guard may have died too, and then only a new daemon restores the threads. */
            join_start_daemon(liaison->request.policy_path, &problem);
            tell(liaison, "coschedd has died", "; the step runs normally from here");
            return;
        }
        fd = join_daemon(&liaison->request, &verdict, &problem);
        if (fd < 0)
            problem_set(&problem, "coschedd has died, and the step cannot rejoin: %s",
                        problem.text);
        if (fd < 0)
            tell(liaison, problem.text, "; it runs normally from here");
        else
            tell(liaison, "coschedd has died and was started again", "; the step has rejoined");
    }
}

static void leave_record(struct liaison *liaison)
{
    bool counted = liaison->admitted && liaison->leaving;
    struct problem problem;
    eventfd_t command;

    while (!liaison->leaving)
        eventfd_read(liaison->command_fd, &command);
    if (!record_finish(liaison->record, &liaison->request, liaison->node_name,
                       liaison->admitted ? "" : liaison->refusal.text, counted, &problem))
        tell(liaison, problem.text, "");
}

static void *run(void *argument)
{
    struct liaison *liaison = argument;
    eventfd_t command;
    int fd = -1;

    eventfd_read(liaison->command_fd, &command);
    if (!liaison->leaving && describe_tasks(liaison))
        fd = join_daemon(&liaison->request, &liaison->verdict, &liaison->refusal);
    liaison->admitted = fd >= 0;
    bool recorded = liaison->record && !liaison->leaving;
    if (recorded)
        record_start(liaison->record, liaison->tasks, liaison->task_count);
    sem_post(&liaison->answered);
    stay_joined(liaison, fd);
    if (recorded)
        leave_record(liaison);
    sem_post(&liaison->ended);
    return NULL;
}

bool liaison_start(struct liaison *liaison, struct problem *problem)
{
    sigset_t all, before;
    pthread_t thread;

    liaison->command_fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    if (liaison->command_fd < 0)
        return problem_set(problem, "eventfd: %m");
    sem_init(&liaison->answered, 0, 0);
    sem_init(&liaison->ended, 0, 0);

    /* slurmstepd's signals are for its own threads. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, run, liaison);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return problem_set(problem, "cannot start a thread: %s", strerror(error));
    pthread_setname_np(thread, "cosched");
    pthread_detach(thread);
    return true;
}

static bool command(struct liaison *liaison, sem_t *done, int seconds)
{
    struct timespec deadline;

    eventfd_write(liaison->command_fd, 1);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    while (sem_timedwait(done, &deadline) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

bool liaison_join(struct liaison *liaison, enum wire_blame *blame, struct problem *problem)
{
    if (!command(liaison, &liaison->answered, JOIN_LONGEST_S)) {
        liaison->leaving = true;
        eventfd_write(liaison->command_fd, 1);
        *blame = WIRE_BLAME_NODE;
        return problem_set(problem, "coschedd gave no verdict within %d s", JOIN_LONGEST_S);
    }
    *blame = liaison->verdict.blame;
    *problem = liaison->refusal;
    return liaison->admitted;
}

void liaison_leave(struct liaison *liaison)
{
    if (!liaison->leaving) {
        liaison->leaving = true;
        command(liaison, &liaison->ended, LEAVE_S);
    }
}
