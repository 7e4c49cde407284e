/* cosched off and cosched on. */
#include "cosched/cli/cli.h"
#include "cosched/cli/survey.h"
#include "cosched/wire/wire.h"
#include "paths.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define ROOTS_PATIENCE_MS 400
#define USERS_PATIENCE_MS 3000
#define MENDING_US 100000

/* *silent is the id of a daemon that gave no answer, or 0. */
static bool ask(const struct wire_switch *request, int patience_ms, pid_t *silent,
                struct problem *problem)
{
    int fd = wire_connect(geteuid() == 0 ? WIRE_PUBLIC_SOCKET : wire_public_path(), patience_ms);
    struct wire_word answer;

    if (fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return problem_set(problem, "no step is co-scheduled on this node");
    bool heard = fd >= 0 && wire_send(fd, request, sizeof(*request)) == 0 &&
                 wire_receive(fd, &answer, sizeof(answer)) == 0;
    if (heard)
        problem_set(problem, "%s", answer.text);
    else
        survey_explain_silence(problem);
    *silent = !heard && fd >= 0 ? wire_peer(fd) : 0;
    if (fd >= 0)
        close(fd);
    return heard && answer.header.type == WIRE_ADMITTED;
}

/* The guard of a killed daemon restores every thread, and the next daemon does if it cannot. */
static bool switch_as_root(const struct wire_switch *request, struct problem *problem)
{
    pid_t silent = 0;

    /* A job that holds every CPU must not keep us waiting for its window. */
    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){RUNG_PROTECTED});
    if (switch_set(request->job_id, request->off, 0, request->reason) < 0)
        return problem_set(problem, "cannot write to " WIRE_RUN_DIR ": %m");
    if (ask(request, ROOTS_PATIENCE_MS, &silent, problem) || !request->off)
        return true;
    if (silent > 0 && kill(silent, SIGKILL) == 0) {
        fputs("cosched: coschedd did not answer, and was killed\n", stderr);
        usleep(MENDING_US);
    }
    return access(WIRE_RUN_DIR "/journal", F_OK) < 0 || daemon_start() ||
           problem_set(problem, "cannot start " DAEMON_PATH " to restore the threads");
}

static void warn_of_other_switches(const struct invocation *invocation)
{
    struct problem problem;
    struct policy *policy = policy_load(
        invocation->policy_path ? invocation->policy_path : POLICY_PATH, true, &problem);

    if (policy && !policy_enabled(policy, &problem))
        fprintf(stderr, "cosched: warning: for new steps, %s\n", problem.text);
    if (invocation->job_id && switch_read(0).thrown)
        fputs("cosched: warning: the whole node is still switched off\n", stderr);
    policy_free(policy);
}

static int throw_switch(const struct invocation *invocation, bool off)
{
    struct wire_switch request = {wire_header(WIRE_SWITCH), invocation->job_id, .off = off};
    struct problem problem;
    pid_t silent;

    if (invocation->reason && strlen(invocation->reason) >= sizeof(request.reason))
        wrong_usage(&off_command, "--reason takes at most 127 bytes");
    snprintf(request.reason, sizeof(request.reason), "%s",
             invocation->reason ? invocation->reason : "");
    if (geteuid() != 0 && !invocation->job_id) {
        problem_set(&problem, "only root can switch the node; name a job of yours with --job");
        return complain(&problem);
    }
    if (geteuid() == 0 ? !switch_as_root(&request, &problem)
                       : !ask(&request, USERS_PATIENCE_MS, &silent, &problem))
        return complain(&problem);

    if (invocation->job_id)
        printf("Co-scheduling is %s for job %u on this node.\n", off ? "off" : "on",
               invocation->job_id);
    else
        printf("Co-scheduling is %s on this node.\n", off ? "off" : "on");
    fflush(stdout);
    if (!off)
        warn_of_other_switches(invocation);
    return EXIT_SUCCESS;
}

static int run_off(const struct invocation *invocation)
{
    return throw_switch(invocation, true);
}

static int run_on(const struct invocation *invocation)
{
    return throw_switch(invocation, false);
}

const struct command off_command = {
    .name = "off",
    .synopsis = "[--job ID] [--reason TEXT]",
    .summary = "Let this node's steps run as they would without cosched",
    .details = "This holds for new steps too, until cosched on or a reboot. For root it needs no\n"
               "daemon that answers, and no valid policy.\n\n"
               "  --job ID       Only that job, which its owner may do too\n"
               "  --reason TEXT  Shown to the steps' users, and by cosched status\n",
    .run = run_off,
    .options = "job,reason",
};

const struct command on_command = {
    .name = "on",
    .synopsis = "[--job ID]",
    .summary = "Take back cosched off",
    .details = "The node and each job have switches of their own.\n\n"
               "  --job ID  That job's; its owner cannot undo what root has done\n",
    .run = run_on,
    .options = "job",
};
