#include "spank/join.h"

#include "cosched/linux/clock.h"
#include "cosched/linux/process.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define TRYING_NS (8 * NS_PER_S)
#define ANSWER_MS 10000
#define STRICT_ANSWER_MS 30000 /* the daemon first waits for a cold clock */
#define RETRY_US 20000

bool join_daemon(struct wire_link *link, struct wire_join *request, struct wire_word *answer,
                 struct problem *problem)
{
    int64_t deadline_ns = clock_now() + TRYING_NS;

    for (int attempt = 0;; attempt++) {
        *answer = (struct wire_word){.blame = WIRE_BLAME_NODE};
        *link = wire_connect(WIRE_CONTROL_SOCKET,
                             request->flags & WIRE_STRICT ? STRICT_ANSWER_MS : ANSWER_MS);
        if (link->fd >= 0 && !wire_call(link, request, WIRE_ADMITTED, answer, sizeof(*answer)))
            return true;
        int error = errno;
        close(link->fd);
        if (answer->header.type == WIRE_REFUSED)
            return problem_set(problem, "%s", answer->text);
        if (error == EPROTONOSUPPORT)
            return problem_set(problem, "the running coschedd is of another version than the "
                                        "plugin (restart it, or wait for it to exit)");
        if (error == ETIMEDOUT || clock_now() > deadline_ns)
            return problem_set(problem, "coschedd does not answer on " WIRE_CONTROL_SOCKET ": %s",
                               strerror(error));
        /* There is no daemon, or one that is just starting or exiting. */
        if (attempt)
            usleep(RETRY_US);
        if (!daemon_start(request->policy_path, problem))
            return false;
    }
}
