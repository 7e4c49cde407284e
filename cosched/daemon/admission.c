#include "cosched/daemon/admission.h"

#include "cosched/core/access.h"
#include "cosched/core/cpus.h"
#include "cosched/daemon/exclusive.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/yield.h"
#include "cosched/wire/wire.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEADLINE_S 5
#define TOPOLOGY_PATH PROGRAMS_PATH "/cosched-topology"

static int late_fd;
static struct wire_word late_refusal;

static void refuse_late(int number)
{
    (void)number;
    send(late_fd, &late_refusal, sizeof(late_refusal), MSG_DONTWAIT);
    _exit(0);
}

static void set_deadline(int fd, const char *awaited)
{
    alarm(0);
    late_fd = fd;
    late_refusal.header = wire_header(WIRE_REFUSED);
    snprintf(late_refusal.text, sizeof(late_refusal.text), "%s did not answer within %d s", awaited,
             DEADLINE_S);
    signal(SIGALRM, refuse_late);
    alarm(DEADLINE_S);
}

void admission_refuse(int fd, uint32_t job_id, enum wire_blame blame, const char *cause)
{
    wire_send_word(fd, WIRE_REFUSED, blame, cause);
    log_line(LOG_NOTICE, "job %u refused: %s", job_id, cause);
}

static bool receive(int fd, struct wire_join *join, pid_t *stepd)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || peer.uid != 0)
        return false;
    *stepd = peer.pid;
    if (wire_receive(fd, join, sizeof(*join)) == 0)
        return join->header.type == WIRE_JOIN;
    if (errno == EPROTONOSUPPORT) {
        struct wire_header reply = wire_header(WIRE_OTHER_VERSION);
        wire_send(fd, &reply, sizeof(reply));
    }
    return false;
}

/*
 * The plugin tells us where slurmstepd started. On cgroup version 2 it had by then left slurmd's
 * cgroup, and with that the specialized cores, so slurmd itself is the better witness.
 */
static void find_slurmd_cpus(cpu_set_t *cpus)
{
    struct id_list services = {0};
    pid_t slurmd = 0;
    int count = 0;

    procfs_read_ids(&services, "/proc/1/task/1/children");
    for (size_t i = 0; i < services.count; i++) {
        if (task_is_roots(services.ids[i], "slurmd")) {
            slurmd = services.ids[i];
            count++;
        }
    }
    if (count == 1)
        sched_getaffinity(slurmd, sizeof(*cpus), cpus);
    free(services.ids);
}

static bool ask_hwloc(struct topology *topology, struct problem *problem)
{
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return problem_set(problem, "cannot run " TOPOLOGY_PATH ": %m");
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int error = posix_spawn(&pid, TOPOLOGY_PATH, &actions, NULL,
                            (char *[]){"cosched-topology", NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!error)
        waitpid(pid, NULL, 0);
    ssize_t length = read(ends[0], topology, sizeof(*topology));
    close(ends[0]);

    if (error)
        return problem_set(problem, "cannot run " TOPOLOGY_PATH ": %s", strerror(error));
    return length == sizeof(*topology) ||
           problem_set(problem, TOPOLOGY_PATH " has failed: %.*s", length < 0 ? 0 : (int)length,
                       (const char *)topology);
}

static bool survey(const struct wire_join *join, struct admission *admission,
                   struct problem *problem)
{
    const char *setting = admission->class.measures ? admission->policy.system_cpus : "";
    cpu_set_t online;

    /* Slurm keeps slurmd on the specialized cores, and the jobs off them. */
    if (!strcmp(setting, "specialized") && !cpus_overlap(&join->slurmd_cpus, &join->cpus))
        admission->system_cpus = join->slurmd_cpus;
    cpus_add_list(&admission->system_cpus, setting);
    online = procfs_online_cpus();
    CPU_AND(&admission->system_cpus, &admission->system_cpus, &online);

    return !(class_places_threads(&admission->class) || !strcmp(setting, "siblings")) ||
           ask_hwloc(&admission->topology, problem);
}

static bool describe(const struct wire_join *join, pid_t stepd, const struct job_class *class,
                     struct admission *admission, struct problem *problem)
{
    admission->job_id = join->job_id;
    admission->step_id = join->step_id;
    admission->uid = join->uid;
    admission->task_width = join->cpus_per_task ? join->cpus_per_task : 1;
    admission->task_cpus = admission->cpus = join->cpus;
    cgroups_add_step_cpus(join->cgroups, &admission->cpus);
    admission->class = *class;
    admission->tally = join->tally;
    admission->membership = membership_discover(join->cgroups, stepd);
    admission->membership.injector = join->injector;
    admission->cpu_cgroup = yield_find_cgroup(join->cgroups, &admission->membership);
    return survey(join, admission, problem);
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
        (class->exclusive && !exclusive_check(join, problem)))
        return NULL;
    if (!class->class.allows_noise && join->flags & WIRE_HARD_NOISE) {
        problem_set(problem, "class %s does not allow hard noise (see AllowNoise)",
                    class->class.name);
        return NULL;
    }

    *blame = WIRE_BLAME_NODE;
    if ((class->allow_accounts || class->allow_partitions) && !*join->partition) {
        problem_set(problem,
                    "class %s needs the job's account and partition, which Slurm has not told (the "
                    "job began before the policy asked, or slurmd before the plugin was added)",
                    class->class.name);
        return NULL;
    }
    if (access_job_allowed(class, join->account, join->partition, problem))
        return class;
    *blame = WIRE_BLAME_JOB;
    return NULL;
}

bool admission_decide(int fd, const char *policy_path, struct admission *admission)
{
    struct problem problem;
    struct wire_join join;
    pid_t stepd;

    set_deadline(fd, "the plugin");
    if (!receive(fd, &join, &stepd))
        return false;

    set_deadline(fd, "the file system that holds the policy");
    struct policy *policy =
        policy_load(*join.policy_path ? join.policy_path : policy_path, true, &problem);
    if (!policy) {
        admission_refuse(fd, join.job_id, WIRE_BLAME_POLICY, problem.text);
        return false;
    }

    enum wire_blame blame;
    bool allowed = true;

    *admission = (struct admission){.flags = join.flags, .policy = policy->node};
    if (!(join.flags & WIRE_CLOCK_ONLY)) {
        find_slurmd_cpus(&join.slurmd_cpus);
        set_deadline(fd, "the name service, asked about AllowUsers and AllowGroups,");
        const struct policy_class *class = judge(policy, &join, &blame, &problem);
        set_deadline(fd, "the cgroup file system, or hwloc,");
        allowed = class && describe(&join, stepd, &class->class, admission, &problem);
    }
    if (!allowed)
        admission_refuse(fd, join.job_id, blame, problem.text);
    alarm(0);
    policy_free(policy);
    return allowed;
}
