#include "spank/injector.h"

#include "cosched/core/cpus.h"
#include "paths.h"
#include "spank/spawn.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define INJECTOR_PATH PROGRAMS_PATH "/cosched-inject"
#define ANSWER_MS 3000

bool injector_prepare(struct injector *injector, struct problem *problem)
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, injector->ends) == 0 ||
           problem_set(problem, "socketpair: %m");
}

static bool hear(const struct injector *injector, struct problem *line)
{
    char text[256] = "";
    int ready;

    do
        ready = poll(&(struct pollfd){injector->ends[0], POLLIN, 0}, 1, ANSWER_MS);
    while (ready < 0 && errno == EINTR);
    if (ready <= 0 || recv(injector->ends[0], text, sizeof(text) - 1, MSG_DONTWAIT) <= 0)
        return problem_set(line, "the injector did not answer");
    problem_set(line, "%.*s", (int)strcspn(text, "\n"), text);
    return true;
}

bool injector_start(struct injector *injector, const cpu_set_t *cpus, struct problem *problem)
{
    char list[sizeof(struct cpus_text) + 16], uid[32], gid[32], signature[sizeof(injector->text)];
    char *arguments[] = {"cosched-inject", uid, gid, list, signature, "--aligned", NULL};
    pid_t pid;

    snprintf(list, sizeof(list), "--cpus=%s", cpus_format(cpus).text);
    snprintf(uid, sizeof(uid), "--for-step=%u", injector->uid);
    snprintf(gid, sizeof(gid), "--gid=%u", injector->gid);
    snprintf(signature, sizeof(signature), "%.*s", (int)strcspn(injector->text, ","),
             injector->text);
    if (!injector->option.aligned)
        arguments[5] = NULL;

    int error = spawn_program(&pid, INJECTOR_PATH, arguments, injector->ends[1], STDIN_FILENO);
    if (error)
        return problem_set(problem, "cannot start " INJECTOR_PATH ": %s", strerror(error));
    if (!hear(injector, problem) || strcmp(problem->text, "ready") != 0) {
        injector_dismiss(injector);
        return false;
    }
    injector->pid = pid;
    return true;
}

void injector_go(const struct injector *injector)
{
    send(injector->ends[0], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void injector_dismiss(struct injector *injector)
{
    shutdown(injector->ends[0], SHUT_WR);
    injector->pid = 0;
}

bool injector_end(struct injector *injector, struct problem *report)
{
    if (!injector->pid)
        return false;
    injector_dismiss(injector);
    hear(injector, report);
    return true;
}
