#include "spank/connection.h"

#include "cosched/core/tally.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/process.h"
#include "cosched/wire/wire.h"
#include "spank/plugin.h"
#include "spank/thread.h"
#include "spank/trial.h"
#include "spank/watch.h"

#include <errno.h>
#include <poll.h>
#include <slurm/spank.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_QUICK_LOSSES 3
#define QUICK_NS (60 * NS_PER_S)
#define LEAVE_S 4 /* long enough to start a daemon that mends, on a node that the job hogs */

static void tell(struct connection *connection, const char *text, const char *more)
{
    notices_tell(&connection->notices, text, more, "");
}

/* Passes on notices until the connection closes. Returns true if the daemon meant to close it. */
static bool relay(struct connection *connection, int fd)
{
    struct pollfd events[] = {{fd, POLLIN, 0}, {connection->command_fd, POLLIN, 0}};
    static union {
        struct wire_noise noise;
        struct wire_header header;
        struct wire_word word;
        struct wire_tally tally;
        struct wire_details details;
    } message;
    struct problem unaligned;

    for (;;) {
        if (pythons_find_unaligned(&connection->pythons, &unaligned))
            tell(connection, unaligned.text, "");
        if (poll(events, 2, pythons_wait_ms(&connection->pythons)) <= 0)
            continue;
        if (events[1].revents) {
            shutdown(fd, SHUT_WR);
            events[1].fd = -1;
        } else if (wire_receive(fd, &message, sizeof(message)) < 0) {
            return events[1].fd < 0;
        } else if (message.header.type == WIRE_TALLY) {
            connection->request.tally = message.tally;
        } else if (message.header.type == WIRE_DETAILS) {
            connection->request.details = message.details;
        } else if (message.header.type == WIRE_NOISE) {
            connection->noise = message.noise;
        } else if (message.header.type == WIRE_FAREWELL) {
            tell(connection, message.word.text, "; the step runs normally from here");
            return true;
        } else if (message.header.type == WIRE_NOTICE) {
            tell(connection, message.word.text, "");
        }
    }
}

static void stay_joined(struct connection *connection, int fd)
{
    struct problem problem;
    struct join_answer answer;
    int losses = 0;

    connection->request.flags = (connection->request.flags | WIRE_REJOIN) & ~WIRE_STRICT;
    for (;;) {
        int64_t joined_ns = clock_now();
        bool orderly = relay(connection, fd);
        close(fd);
        if (orderly && connection->leaving &&
            pythons_were_none(&connection->pythons, &connection->request, &problem))
            tell(connection, problem.text, "");
        if (orderly)
            return;

        losses = clock_now() - joined_ns < QUICK_NS ? losses + 1 : 1;
        if (losses > MAX_QUICK_LOSSES || connection->leaving) {
            /* The guard may have died too, and then only a new daemon restores the threads. */
            daemon_start(connection->request.policy_path, &problem);
            tell(connection, "coschedd has died", "; the step runs normally from here");
            return;
        }
        if (!join_daemon(&fd, &connection->request, &answer, &problem)) {
            problem_set(&problem, "coschedd has died, and the step cannot rejoin: %s",
                        problem.text);
            tell(connection, problem.text, "; it runs normally from here");
            return;
        }
        if (connection->noise.header.magic)
            wire_send(fd, &connection->noise);
        tell(connection, "coschedd has died and was started again", "; the step has rejoined");
    }
}

static void leave_record(struct connection *connection)
{
    struct problem problem;
    eventfd_t command;

    while (!connection->leaving)
        eventfd_read(connection->command_fd, &command);
    if (!record_finish(connection->record, &connection->request, &connection->noise,
                       connection->node_name, connection->admitted ? "" : connection->refusal.text,
                       connection->left_ns, &problem))
        tell(connection, problem.text, "");
}

static bool join(struct connection *connection, int *fd)
{
    struct wire_join *request = &connection->request;

    if (join_daemon(fd, request, &connection->answer, &connection->refusal))
        return true;
    if (connection->answer.blame != WIRE_BLAME_CORES)
        return false;
    connection->answer.blame = WIRE_BLAME_REQUEST;
    request->flags |= WIRE_CORE_SPEC;
    return job_ask_for_core_spec(request->job_id) &&
           join_daemon(fd, request, &connection->answer, &connection->refusal);
}

/* The record, and the next daemon, need the step's start even if no totals ever come. */
static void mark_start(struct wire_join *request)
{
    struct tally tally = {.since_ns = clock_now()};

    memcpy(request->tally.totals, &tally, sizeof(tally));
}

static void *run(void *argument)
{
    struct connection *connection = argument;
    eventfd_t command;
    int fd = -1;

    eventfd_read(connection->command_fd, &command);
    /* One node speaks for the step. */
    bool watches_gc = connection->request.flags & WIRE_GC && !connection->notices.node_index;
    connection->admitted =
        !connection->leaving && !*connection->refusal.text && join(connection, &fd);
    if (connection->admitted)
        connection->request.details = connection->answer.joined.details;
    if (watches_gc)
        pythons_begin(&connection->pythons);
    bool recorded = connection->record && !connection->leaving &&
                    record_start(connection->record, &connection->request, connection->tasks,
                                 connection->task_count);
    mark_start(&connection->request);
    sem_post(&connection->answered);
    if (connection->admitted)
        stay_joined(connection, fd);
    if (recorded)
        leave_record(connection);
    if (connection->request.details.trial.block_ns)
        trial_conclude(&connection->request, &connection->notices, connection->node_count);
    if (connection->admitted && connection->leaving && connection->notices.node_index == 0 &&
        !connection->notices.is_silent)
        watch_conclude(
            (struct ending){&connection->request, &connection->noise.sums, connection->node_name,
                            connection->record ? record_folder(connection->record) : NULL,
                            connection->node_count, connection->left_ns});
    sem_post(&connection->ended);
    return NULL;
}

bool connection_start(struct connection *connection, struct problem *problem)
{
    connection->command_fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
    if (connection->command_fd < 0)
        return problem_set(problem, "eventfd: %m");
    sem_init(&connection->answered, 0, 0);
    sem_init(&connection->ended, 0, 0);

    int error = thread_start(run, connection);
    return !error || problem_set(problem, "cannot start a thread: %s", strerror(error));
}

static bool command(struct connection *connection, sem_t *done, int seconds)
{
    struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + seconds * NS_PER_S);

    eventfd_write(connection->command_fd, 1);
    while (sem_timedwait(done, &deadline) < 0)
        if (errno != EINTR)
            return false;
    return true;
}

static void begin_leaving(struct connection *connection)
{
    connection->left_ns = clock_now();
    connection->leaving = true;
}

bool connection_join(struct connection *connection, enum wire_blame *blame, struct problem *problem)
{
    if (!command(connection, &connection->answered, JOIN_LONGEST_S)) {
        begin_leaving(connection);
        eventfd_write(connection->command_fd, 1);
        *blame = WIRE_BLAME_NODE;
        return problem_set(problem, "coschedd gave no answer within %d s", JOIN_LONGEST_S);
    }
    *blame = connection->answer.blame;
    *problem = connection->refusal;
    return connection->admitted;
}

void connection_leave(struct connection *connection)
{
    if (!connection->leaving) {
        begin_leaving(connection);
        command(connection, &connection->ended, LEAVE_S);
    }
}
