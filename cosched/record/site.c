#include "cosched/record/site.h"

#include "cosched/linux/log.h"
#include "cosched/linux/record_queue.h"
#include "cosched/linux/rundir.h"
#include "cosched/linux/startup.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define SLOW_S 5
#define DEADLINE_S 120

static void deliver(const struct record_queue *queue)
{
    struct problem problem;

    if (!record_queue_deliver(queue, &problem))
        log_line(LOG_WARNING, "Records=%s: %s (records that wait for the next step's end: %d)",
                 queue->folder, problem.text, record_queue_count(queue));
}

static bool is_closed_within(int fd, int seconds)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, seconds * 1000) != 0;
}

/*
 * A process that waits for a file server takes no signal but SIGKILL, so another must speak for it.
 * One that even SIGKILL does not end keeps the queue's lock, and so stays the only one.
 */
static void deliver_watched(const struct record_queue *queue)
{
    int ends[2];
    pid_t writer = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

    if (writer <= 0) {
        deliver(queue);
        return;
    }
    close(ends[1]);
    bool is_done = is_closed_within(*ends, SLOW_S);
    if (!is_done)
        log_line(LOG_WARNING,
                 "Records=%s: the folder has not answered for %d s, so records wait in %s; see "
                 "to its file system",
                 queue->folder, SLOW_S, queue->path);
    if (is_done || is_closed_within(*ends, DEADLINE_S - SLOW_S)) {
        waitpid(writer, NULL, 0);
        return;
    }
    kill(writer, SIGKILL);
    log_line(LOG_WARNING,
             "Records=%s: the writer gives up after %d s (records that wait for the next step's "
             "end: %d)",
             queue->folder, DEADLINE_S, record_queue_count(queue));
}

bool site_keep(const char *folder, struct record_file file, struct problem *problem)
{
    struct record_queue queue = record_queue_find(RUN_DIR, folder);
    int dropped;

    rundir_make();
    if (!record_queue_add(&queue, file, &dropped, problem))
        return false;
    if (dropped)
        log_line(LOG_ERR,
                 "Records=%s: %d records wait for the folder, so the oldest is lost; run cosched "
                 "doctor",
                 folder, RECORD_QUEUE_LENGTH);
    if (!startup_detach(problem))
        return false;
    startup_leave_mounts("/");
    dup2(STDOUT_FILENO, STDERR_FILENO);
    deliver_watched(&queue);
    return true;
}
