#include "spank/join.h"

#include "cosched/wire/wire.h"
#include "paths.h"
#include "spank/spawn.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#define START_MS 5000
#define TRYING_S 8
#define VERDICT_MS 10000
#define STRICT_VERDICT_MS 30000 /* the daemon first waits for a cold clock */
#define RETRY_US 20000

bool join_start_daemon(const char *policy_path, struct problem *problem)
{
    char *arguments[] = {"coschedd", "--on-demand", "--conf", (char *)policy_path, NULL};

    if (!*policy_path)
        arguments[2] = NULL;
    enum errand outcome = spawn_errand(DAEMON_PATH, arguments, NULL, 0, START_MS, problem);
    if (outcome == ERRAND_LATE)
        problem_set(problem, "coschedd did not start within %d s", START_MS / 1000);
    return outcome == ERRAND_DONE;
}

static time_t monotonic_s(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* Returns the connection, or -1 with errno, which is 0 for a refusal. */
static int ask(const struct wire_join *request, struct wire_word *verdict)
{
    int fd = wire_connect(WIRE_CONTROL_SOCKET,
                          request->flags & WIRE_STRICT ? STRICT_VERDICT_MS : VERDICT_MS);
    int error = 0;

    if (fd < 0)
        return -1;
    if (wire_send(fd, request, sizeof(*request)) < 0 ||
        wire_receive(fd, verdict, sizeof(*verdict)) < 0)
        error = errno;
    else if (verdict->header.type == WIRE_ADMITTED)
        return fd;
    close(fd);
    errno = error;
    return -1;
}

int join_daemon(const struct wire_join *request, struct wire_word *verdict, struct problem *problem)
{
    time_t deadline_s = monotonic_s() + TRYING_S;

    *verdict = (struct wire_word){.blame = WIRE_BLAME_NODE};
    for (int attempt = 0;; attempt++) {
        int fd = ask(request, verdict);
        if (fd >= 0)
            return fd;
        if (errno == 0) {
            problem_set(problem, "%s", verdict->text);
            return -1;
        }
        if (errno == EPROTONOSUPPORT) {
            problem_set(problem, "the running coschedd is of another version than the plugin "
                                 "(restart it, or wait for it to exit)");
            return -1;
        }
        if (errno == ETIMEDOUT || monotonic_s() > deadline_s) {
            problem_set(problem, "coschedd does not answer on " WIRE_CONTROL_SOCKET ": %m");
            return -1;
        }
        /* There is no daemon, or one that is just starting or exiting. */
        if (attempt)
            usleep(RETRY_US);
        if (!join_start_daemon(request->policy_path, problem))
            return -1;
    }
}
