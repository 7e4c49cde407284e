/*
 * cosched-admit: decides whether one step may use a class. The policy's file system and the name
 * service can hang, so each decision has a process of its own, with a deadline.
 */
#include "cosched/admit/admit.h"
#include "cosched/core/access.h"
#include "cosched/core/slurm_conf.h"
#include "cosched/core/trial.h"
#include "cosched/linux/log.h"
#include "cosched/linux/process.h"
#include "cosched/orders/counters.h"
#include "cosched/orders/kept.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define DEADLINE_S 5

static struct wire_word late_refusal;

static void refuse_late(int number)
{
    (void)number;
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): only an atomic addition
    counters_add_refusal(WIRE_BLAME_NODE);
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): only send()
    wire_send(HELPER_FD_CLIENT, &late_refusal);
    _exit(0);
}

static void set_deadline(const char *awaited)
{
    alarm(0);
    late_refusal.header = wire_header(WIRE_REFUSED);
    snprintf(late_refusal.text, sizeof(late_refusal.text), "%s did not answer within %d s", awaited,
             DEADLINE_S);
    signal(SIGALRM, refuse_late);
    alarm(DEADLINE_S);
}

static bool check_facts(const struct policy_class *class, const struct wire_join *join,
                        struct problem *problem)
{
    if (policy_class_needs_facts(class) && !*join->partition)
        return problem_set(
            problem,
            "class %s needs the job's account and partition, which Slurm has not told (%s)",
            class->class.name,
            slurm_conf_skips_prolog()
                ? SLURM_CONF_NO_PROLOG
                : "the job began before the policy asked, or slurmd before the plugin was added");
    return !policy_class_needs_qos(class) || *join->qos ||
           problem_set(problem, "class %s needs the job's QOS, which cannot be had: " ACCESS_NO_QOS,
                       class->class.name);
}

/* Returns the class if the step may have it, and leaves any later refusal to the node's blame. */
static const struct policy_class *judge(const struct policy *policy, const struct wire_join *join,
                                        enum wire_blame *blame, struct problem *problem)
{
    struct identity who = {join->uid, join->groups, join->group_count};

    *blame = WIRE_BLAME_POLICY;
    if (!policy_enabled(policy, problem))
        return NULL;

    *blame = WIRE_BLAME_REQUEST;
    const struct policy_class *class = policy_find(policy, join->class_name, problem);
    if (!class || !access_allowed(class, &who, problem) ||
        (class->exclusive && !exclusive_check(join, blame, problem)))
        return NULL;
    if (!class->class.allows_noise && join->flags & WIRE_HARD_NOISE) {
        problem_set(problem, "class %s does not allow hard noise (see AllowNoise)",
                    class->class.name);
        return NULL;
    }

    *blame = WIRE_BLAME_NODE;
    if (!check_facts(class, join, problem))
        return NULL;
    if (access_job_allowed(class, join->account, join->partition, join->qos, problem))
        return class;
    *blame = WIRE_BLAME_JOB;
    return NULL;
}

/* The step has been judged before, and the policy may have changed since. */
static void resume(const struct wire_join *join, struct admission *admission)
{
    admission->class = kept_to_class(&join->details.class, join->class_name);
    kept_to_clock(&join->details.clock, &admission->policy);
    admission->flags |= join->details.trial.block_ns ? WIRE_TRIAL : 0;
}

static bool choose_class(const struct policy *policy, const struct wire_join *join,
                         struct admission *admission, enum wire_blame *blame,
                         struct problem *problem)
{
    set_deadline("the name service, asked about AllowUsers and AllowGroups,");
    const struct policy_class *class = judge(policy, join, blame, problem);

    if (!class)
        return false;
    admission->class = class->class;
    if (!(join->flags & WIRE_NO_TRIAL) && trial_picks(join->job_id, class->trial_share))
        admission->flags |= WIRE_TRIAL;
    if (class_only_watches(&class->class))
        admission->flags &= ~WIRE_TRIAL;
    /* A tool has no place of its own, and must not make the ranks give up theirs. */
    if (join->flags & WIRE_BESIDE) {
        admission->class.pin = false;
        admission->class.balance = BALANCE_NO;
        admission->class.measures = 0;
    }
    return true;
}

/* The kernel translates the id of the plugin's own process, but none that the plugin tells us. */
static bool check_injector(const struct wire_join *join, pid_t stepd, struct problem *problem)
{
    if (stepd <= 0)
        return problem_set(problem,
                           "coschedd runs in a PID namespace from which it cannot see this step");
    return !join->injector || task_shares_pid_namespace(stepd) ||
           problem_set(problem, "the step has a PID namespace of its own, in which noise cannot be "
                                "injected under a class");
}

static bool decide(const struct wire_join *join, pid_t stepd, const char *policy_path,
                   struct admission *admission, enum wire_blame *blame, struct problem *problem)
{
    set_deadline("the file system that holds the policy");
    if (*join->slurm_conf)
        setenv("SLURM_CONF", join->slurm_conf, 1);
    struct policy *policy =
        policy_load(*join->policy_path ? join->policy_path : policy_path, true, problem);
    bool allowed = policy;

    if (policy)
        admission->policy = policy->node;
    if (policy && !(join->flags & WIRE_CLOCK_ONLY)) {
        if (join->details.class.period_ns)
            resume(join, admission);
        else
            allowed = choose_class(policy, join, admission, blame, problem);
        admission->flags |= *admission->class.records ? WIRE_REPORT : 0;
        set_deadline("the cgroup file system, or hwloc,");
        allowed = allowed && check_injector(join, stepd, problem) &&
                  describe_step(join, stepd, admission, problem);
    }
    alarm(0);
    policy_free(policy);
    return allowed;
}

/* Plugins of every release understand a refusal. */
static void refuse_other_release(void)
{
    const char *cause =
        process_is_outdated()
            ? "the running coschedd is outdated, and exits after its last step (start the job "
              "again then)"
            : "the plugin is of another release than coschedd " COSCHED_VERSION
              " (have the administrator install both from one release, and start the job again)";

    counters_add_refusal(WIRE_BLAME_NODE);
    wire_send_word(HELPER_FD_CLIENT, WIRE_REFUSED, WIRE_BLAME_NODE, cause);
    log_line(LOG_NOTICE, "a step is refused: %s", cause);
}

static bool receive_join(struct wire_join *join)
{
    bool received = wire_receive(HELPER_FD_CLIENT, join, sizeof(*join)) == 0;

    if (received ? join->header.type != WIRE_JOIN : errno != EPROTONOSUPPORT)
        return false;
    if (received && !strcmp(join->release, COSCHED_VERSION))
        return true;
    refuse_other_release();
    return false;
}

int main(int argc, char **argv)
{
    static struct news news = {.kind = NEWS_ADMITTED};
    static struct wire_join join;
    enum wire_blame blame = WIRE_BLAME_POLICY;
    struct problem problem;
    struct ucred peer;
    socklen_t size = sizeof(peer);

    helper_begin(PROCESS_ADMIT, argc, argv, 1);
    counters_attach(COUNTERS_PATH);
    set_deadline("the plugin");
    if (getsockopt(HELPER_FD_CLIENT, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != 0 ||
        !receive_join(&join))
        return 1;
    news.admission = (struct admission){join.job_id, join.step_id,        join.uid,
                                        join.flags,  .tally = join.tally, join.details};
    if (decide(&join, peer.pid, argv[2], &news.admission, &blame, &problem))
        news_send(HELPER_FD_PEER, &news, (int[]){HELPER_FD_CLIENT}, 1);
    else
        admission_refuse(HELPER_FD_CLIENT, join.job_id, blame, problem.text);
    return 0;
}
