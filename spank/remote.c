/* The plugin in slurmstepd, and in each task until it runs its program. */
#include "cosched/core/cpus.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/procfs.h"
#include "cosched/wire/wire.h"
#include "spank/cancel.h"
#include "spank/choice.h"
#include "spank/connection.h"
#include "spank/environment.h"
#include "spank/filter.h"
#include "spank/join.h"
#include "spank/plugin.h"
#include "spank/trial.h"

#include <errno.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum decision {
    DECISION_NONE,
    DECISION_ADMITTED,
    DECISION_REFUSED_EVERYWHERE,
    DECISION_REFUSED_HERE
};

static struct {
    struct choice choice;
    uint32_t node_index;
    uint32_t node_count;
    uint32_t task_count;
    uint32_t tasks_forked;
    uint32_t tasks_exited;
    bool has_connection;
    enum wire_blame blame;
    int filter_error; /* in a task */
    /* Shared with the tasks, which are forked before it is known and held until after. */
    struct {
        _Atomic enum decision decision;
        _Atomic enum wire_advice advice;
        _Atomic bool has_trial;
        struct filter filter;
        sem_t decided;
    } * shared;
} step;

static struct connection connection;

static bool is_heterogeneous(spank_t spank)
{
    return spank_getenv(spank, "SLURM_HET_SIZE", (char[1]){0}, 1) != ESPANK_ENV_NOEXIST;
}

/* The user can forge the variables, but only to be out of step with themselves. */
static bool job_has_one_node(spank_t spank)
{
    char text[256];

    return step.node_count <= 1 && !is_heterogeneous(spank) &&
           spank_getenv(spank, "SLURM_JOB_NODELIST", text, sizeof(text)) == ESPANK_SUCCESS &&
           !strpbrk(text, ",[");
}

static uint32_t count_job_cores(spank_t spank)
{
    char *list = NULL;
    cpu_set_t cores;

    CPU_ZERO(&cores);
    if (spank_get_item(spank, S_JOB_ALLOC_CORES, &list) == ESPANK_SUCCESS && list)
        cpus_add_list(&cores, list);
    return CPU_COUNT(&cores);
}

static bool fill_request(spank_t spank, struct wire_join *request, struct problem *problem)
{
    const char *path = plugin.policy_path ? plugin.policy_path : "";
    gid_t *groups = NULL;
    int group_count = 0;

    if (plugin.bad_argument || strlen(path) >= sizeof(request->policy_path))
        return problem_set(problem,
                           "plugstack.conf gives the plugin '%.80s', but it takes only "
                           "conf= with an absolute path",
                           plugin.bad_argument ? plugin.bad_argument : path);
    if (spank_get_item(spank, S_JOB_UID, &request->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &request->groups[0]) != ESPANK_SUCCESS)
        return problem_set(problem, "Slurm does not tell whose job this is");
    spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &group_count);
    request->group_count = 1;
    for (int i = 0; i < group_count && request->group_count < WIRE_MAX_GROUPS; i++)
        request->groups[request->group_count++] = groups[i];

    request->job_cores = count_job_cores(spank);
    /* Slurm has not yet moved slurmstepd to the step's CPUs. */
    sched_getaffinity(0, sizeof(request->slurmd_cpus), &request->slurmd_cpus);

    request->header = wire_header(WIRE_JOIN);
    if (request->step_id == SLURM_BATCH_SCRIPT)
        request->step_id = WIRE_BATCH_STEP;
    request->flags |=
        (step.choice.option.strict ? WIRE_STRICT : 0) |
        (step.choice.option.detached ? WIRE_START_DETACHED : 0) |
        (step.choice.option.beside ? WIRE_BESIDE : 0) |
        (*step.choice.option.report ? WIRE_REPORT : 0) |
        (job_has_one_node(spank) ? WIRE_ONE_NODE : 0) |
        (request->step_id == WIRE_BATCH_STEP || environment_binds_itself(spank) ? WIRE_BINDS_ITSELF
                                                                                : 0);
    request->flags |= step.choice.option.gc ? WIRE_GC : 0;
    trial_prepare(spank, &step.choice.option, is_heterogeneous(spank), request);
    spank_get_item(spank, S_STEP_CPUS_PER_TASK, &request->cpus_per_task);
    snprintf(request->class_name, sizeof(request->class_name), "%s", step.choice.option.class_name);
    if (getenv("SLURM_CONF"))
        snprintf(request->slurm_conf, sizeof(request->slurm_conf), "%s", getenv("SLURM_CONF"));
    snprintf(request->policy_path, sizeof(request->policy_path), "%s", path);
    return true;
}

void remote_begin(spank_t spank)
{
    struct wire_join *request = &connection.request;
    const char *node_name = getenv("SLURMD_NODENAME");

    spank_get_item(spank, S_JOB_ID, &request->job_id);
    spank_get_item(spank, S_JOB_STEPID, &request->step_id);
    /* The extern step has no task, and the interactive one is salloc's shell. */
    if (request->step_id == SLURM_EXTERN_CONT || request->step_id == SLURM_INTERACTIVE_STEP)
        return;

    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.task_count);
    connection.tasks = calloc(step.task_count, sizeof(*connection.tasks));
    if (request->step_id != SLURM_BATCH_SCRIPT) {
        spank_get_item(spank, S_JOB_NODEID, &step.node_index);
        spank_get_item(spank, S_JOB_NNODES, &step.node_count);
    }
    connection.node_count = step.node_count;
    if (node_name)
        snprintf(connection.node_name, sizeof(connection.node_name), "%s", node_name);
    else
        gethostname(connection.node_name, sizeof(connection.node_name) - 1);
    notices_prepare(&connection.notices, spank, connection.node_name, step.node_index);
    /* A batch script's steps inherit the option, and would get its noise twice. */
    if (request->step_id != SLURM_BATCH_SCRIPT)
        noise_begin(spank, step.node_index);
    struct job_facts facts = job_read_facts(request->job_id);
    step.choice = choice_make(spank, request->step_id == SLURM_BATCH_SCRIPT, &facts);
    if (!step.choice.asked)
        return;
    connection.notices.is_silent = step.choice.is_silent;
    memcpy(request->account, facts.account, sizeof(request->account));
    memcpy(request->partition, facts.partition, sizeof(request->partition));
    memcpy(request->qos, facts.qos, sizeof(request->qos));
    request->flags = facts.has_core_spec ? WIRE_CORE_SPEC : 0;
    connection.record =
        record_prepare(spank, step.choice.option.report, step.node_index, step.node_count);

    void *page =
        mmap(NULL, sizeof(*step.shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    step.shared = page == MAP_FAILED ? NULL : page;
    if (step.shared)
        sem_init(&step.shared->decided, 1, 0);
    if (!step.shared || !connection.tasks)
        problem_set(&step.choice.obstacle, "slurmstepd is out of memory");
    else if (*step.choice.obstacle.text || !fill_request(spank, request, &step.choice.obstacle))
        step.blame = WIRE_BLAME_REQUEST;
    else
        step.has_connection = connection_start(&connection, &step.choice.obstacle);
}

static bool cause_is_shared(spank_t spank)
{
    char outcome[32] = "";

    spank_getenv(spank, SUBMIT_OUTCOME, outcome, sizeof(outcome));
    if (step.blame == WIRE_BLAME_JOB)
        return true;
    if (step.blame == WIRE_BLAME_POLICY)
        return !strcmp(outcome, outcome_of(step.choice.obstacle.text).text);
    /* A submitting host without the policy cannot tell, and a mistyped class is the common case. */
    return step.blame == WIRE_BLAME_REQUEST &&
           (!step.has_connection || strcmp(outcome, OUTCOME_ALLOWED) != 0);
}

static void ask_daemon(spank_t spank)
{
    const char *outcome =
        step.choice.option.strict ? "strict, so the step fails" : "the job runs normally";
    enum decision decision = DECISION_ADMITTED;

    if (!step.has_connection || !connection_join(&connection, &step.blame, &step.choice.obstacle))
        decision = cause_is_shared(spank) ? DECISION_REFUSED_EVERYWHERE : DECISION_REFUSED_HERE;
    /* The user has not asked for a default, and needs no word if it is not for this job. */
    bool quiet = step.choice.by_default &&
                 (step.blame == WIRE_BLAME_REQUEST || step.blame == WIRE_BLAME_JOB);
    if (!quiet && decision == DECISION_REFUSED_HERE)
        notices_tell(&connection.notices, step.choice.obstacle.text, "; ", outcome);
    else if (!quiet && decision == DECISION_REFUSED_EVERYWHERE && step.node_index == 0)
        notices_tell_for_step(&connection.notices, step.choice.obstacle.text, "; ", outcome);
    /* The policy may have changed since the prolog read it. */
    if (decision == DECISION_ADMITTED)
        connection.notices.is_silent =
            step.choice.by_default &&
            wire_class_only_watches(&connection.answer.joined.details.class);
    bool has_trial =
        decision == DECISION_ADMITTED && connection.answer.joined.details.trial.block_ns;
    if (decision == DECISION_ADMITTED && step.node_index == 0)
        trial_announce(&connection.request, has_trial);
    if (step.shared) {
        step.shared->has_trial = has_trial;
        step.shared->advice = decision == DECISION_ADMITTED ? connection.answer.joined.advice : 0;
        step.shared->filter = filter_for(&connection.answer.joined.details.class);
        step.shared->decision = decision;
        for (uint32_t i = 0; i < step.task_count; i++)
            sem_post(&step.shared->decided);
    }
}

static void describe_tasks(struct wire_join *request)
{
    cpu_set_t cpus;

    if (!connection.tasks)
        return;
    for (size_t i = 0; i < connection.task_count; i++) {
        if (sched_getaffinity(connection.tasks[i], sizeof(cpus), &cpus) == 0)
            CPU_OR(&request->cpus, &request->cpus, &cpus);
        else
            problem_set(&connection.refusal, "cannot read a task's CPUs (at most %d): %m",
                        CPU_SETSIZE);
    }
    if (step.has_connection)
        procfs_read(request->cgroups, sizeof(request->cgroups), "/proc/%d/cgroup",
                    *connection.tasks);
}

void remote_task_forked(spank_t spank)
{
    if (step.tasks_forked == step.task_count)
        return;
    if (connection.tasks)
        spank_get_item(spank, S_TASK_PID, &connection.tasks[connection.task_count++]);
    if (++step.tasks_forked < step.task_count || !(step.choice.asked || *plugin.noise))
        return;

    describe_tasks(&connection.request);
    noise_start(connection.node_name, &connection.request.cpus,
                step.has_connection ? &connection.request : NULL, step.choice.is_silent);
    if (step.choice.asked)
        ask_daemon(spank);
    noise_release(step.shared && step.shared->decision == DECISION_ADMITTED);
}

/*
 * This is the task's last moment as root, and a filter is for good. So it waits here for the
 * decision, for which Slurm would hold it a moment later anyway.
 */
void remote_task_is_root(void)
{
    pid_t stepd = getppid();

    for (int waited_s = 0; step.shared && !step.shared->decision; waited_s++) {
        struct timespec soon = clock_timespec(clock_read(CLOCK_REALTIME) + NS_PER_S);
        if (getppid() != stepd || waited_s == 2 * JOIN_LONGEST_S)
            return;
        sem_timedwait(&step.shared->decided, &soon);
    }
    if (step.shared && step.shared->decision == DECISION_ADMITTED)
        step.filter_error = filter_install(step.shared->filter) ? 0 : errno;
}

void remote_task_starts(spank_t spank)
{
    enum decision decision = step.shared ? step.shared->decision : DECISION_REFUSED_HERE;
    int task = 0;

    spank_get_item(spank, S_TASK_ID, &task);
    if (step.filter_error && task == 0)
        slurm_spank_log("cosched: %s: the kernel refuses a seccomp filter (%s), so it may refuse "
                        "the program's own scheduling calls too",
                        connection.node_name, strerror(step.filter_error));
    environment_clear(spank);
    if (decision == DECISION_ADMITTED)
        environment_prepare(spank, &step.choice.option, step.shared->advice,
                            step.shared->has_trial);
    if (!step.choice.asked || decision == DECISION_ADMITTED || !step.choice.option.strict)
        return;

    /* An optional plugin's failure would be ignored. */
    bool others_go_on = decision == DECISION_REFUSED_HERE
                            ? step.node_count > 1 || is_heterogeneous(spank)
                            : step.node_index == 0 && is_heterogeneous(spank);
    if (others_go_on && task == 0 && connection.request.step_id != WIRE_BATCH_STEP)
        cancel_step(spank, &connection.request, step.node_index);
    _exit(1);
}

void remote_task_exited(void)
{
    /* By the last hook the user's standard error is closed, and a last notice would be lost. */
    if (++step.tasks_exited == step.task_count)
        remote_end();
}

void remote_end(void)
{
    noise_end(connection.node_name);
    if (step.has_connection)
        connection_leave(&connection);
}
