/* --cosched-noise in slurmstepd: a process that makes noise on the step's CPUs, as its user. */
#include "cosched/core/cpus.h"
#include "cosched/linux/program.h"
#include "paths.h"
#include "spank/plugin.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define INJECTOR_PATH PROGRAMS_PATH "/cosched-inject"
#define ANSWER_MS 3000

static struct {
    bool wanted;
    struct noise_option option;
    struct problem obstacle;
    uid_t uid;
    gid_t gid;
    int ends[2]; /* of its socket: ours, and its own */
    pid_t pid;   /* 0 if there is none */
} injector;

void noise_begin(spank_t spank, uint32_t node_index)
{
    if (!*plugin.noise)
        return;
    bool valid = noise_option_parse(plugin.noise, node_index, &injector.option, &injector.obstacle);
    injector.wanted = !valid || injector.option.on_this_node;
    if (!valid || !injector.wanted)
        return;
    /* Early, since Slurm may run later hooks with descriptors of their own. */
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, injector.ends) < 0)
        problem_set(&injector.obstacle, "socketpair: %m");
    if (spank_get_item(spank, S_JOB_UID, &injector.uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &injector.gid) != ESPANK_SUCCESS)
        problem_set(&injector.obstacle, "Slurm does not tell whose job this is");
}

static struct problem hear(void)
{
    struct problem line = {"the injector did not answer"};
    char text[256] = "";

    while (poll(&(struct pollfd){injector.ends[0], POLLIN, 0}, 1, ANSWER_MS) < 0 && errno == EINTR)
        continue;
    if (recv(injector.ends[0], text, sizeof(text) - 1, MSG_DONTWAIT) > 0)
        problem_set(&line, "%.*s", (int)strcspn(text, "\n"), text);
    return line;
}

static void dismiss(void)
{
    shutdown(injector.ends[0], SHUT_WR);
    injector.pid = 0;
}

/* It has all its threads when this returns, and waits for a byte. */
static bool start(const cpu_set_t *cpus, struct problem *problem)
{
    char list[sizeof(struct cpus_text) + 16], uid[32], gid[32], signature[sizeof(plugin.noise)];
    char *aligned = injector.option.aligned ? "--aligned" : NULL;
    char *arguments[] = {"cosched-inject", uid, gid, list, signature, aligned, NULL};
    int fds[] = {injector.ends[1], injector.ends[1], injector.ends[1]};

    snprintf(list, sizeof(list), "--cpus=%s", cpus_format(cpus).text);
    snprintf(uid, sizeof(uid), "--for-step=%u", injector.uid);
    snprintf(gid, sizeof(gid), "--gid=%u", injector.gid);
    snprintf(signature, sizeof(signature), "%.*s", (int)strcspn(plugin.noise, ","), plugin.noise);
    injector.pid =
        program_start(&(struct program){INJECTOR_PATH, arguments, .apart = true, .fds = fds, 3});
    if (injector.pid < 0)
        problem_set(problem, "cannot start " INJECTOR_PATH ": %m");
    else
        *problem = hear();
    if (strcmp(problem->text, "ready") != 0)
        dismiss();
    return injector.pid;
}

void noise_start(const char *node_name, const cpu_set_t *cpus, struct wire_join *request,
                 bool only_watched)
{
    struct problem *obstacle = &injector.obstacle;
    bool hard = injector.option.signature.hard;

    if (!injector.wanted)
        return;
    if (hard && (!request || only_watched))
        problem_set(obstacle, "hard noise needs --cosched with a class that has AllowNoise=yes");
    if (*obstacle->text || !start(cpus, obstacle)) {
        slurm_spank_log("cosched: %s: %s; no noise is injected", node_name, obstacle->text);
    } else if (request) {
        request->injector = injector.pid;
        request->flags |= hard ? WIRE_HARD_NOISE : 0;
    }
}

void noise_release(bool admitted)
{
    if (injector.pid && (admitted || !injector.option.signature.hard))
        send(injector.ends[0], "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    else if (injector.pid)
        dismiss();
}

void noise_end(const char *node_name)
{
    if (!injector.pid)
        return;
    dismiss();
    slurm_spank_log("cosched: %s: %s", node_name, hear().text);
}
