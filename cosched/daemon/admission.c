#include "cosched/daemon/admission.h"

#include "cosched/core/access.h"
#include "cosched/core/cpus.h"
#include "cosched/daemon/exclusive.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/topology.h"
#include "cosched/daemon/yield.h"
#include "cosched/wire/wire.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define DEADLINE_S 5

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
           topology_read(&admission->topology, problem);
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

    set_deadline(fd, "the name service, asked about AllowUsers and AllowGroups,");
    const struct policy_class *class = policy_find(policy, join.class_name, &problem);
    struct identity who = {join.uid, join.groups, join.group_count};
    bool allowed = class && access_allowed(class, &who, &problem) &&
                   (!class->exclusive || exclusive_check(&join, &problem)) &&
                   (class->class.allows_noise || !(join.flags & WIRE_HARD_NOISE) ||
                    problem_set(&problem, "class %s does not allow hard noise (see AllowNoise)",
                                class->class.name));
    if (allowed) {
        set_deadline(fd, "the cgroup file system");
        *admission = (struct admission){
            .job_id = join.job_id,
            .step_id = join.step_id,
            .uid = join.uid,
            .flags = join.flags,
            .task_width = join.cpus_per_task ? join.cpus_per_task : 1,
            .task_cpus = join.cpus,
            .cpus = join.cpus,
            .class = class->class,
            .membership = membership_discover(join.cgroups, stepd),
            .policy = policy->node,
        };
        admission->membership.injector = join.injector;
        cgroups_add_step_cpus(join.cgroups, &admission->cpus);
        admission->cpu_cgroup = yield_find_cgroup(join.cgroups, &admission->membership);
        set_deadline(fd, "hwloc");
        if (!(allowed = survey(&join, admission, &problem)))
            admission_refuse(fd, join.job_id, WIRE_BLAME_NODE, problem.text);
    } else {
        admission_refuse(fd, join.job_id, WIRE_BLAME_REQUEST, problem.text);
    }
    alarm(0);
    policy_free(policy);
    return allowed;
}
