/* The plugin in slurmstepd, and in each task until it runs its program. */
#include "cosched/core/cpus.h"
#include "cosched/wire/wire.h"
#include "paths.h"
#include "spank/environment.h"
#include "spank/liaison.h"
#include "spank/plugin.h"

#include <slurm/slurm.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum verdict {
    VERDICT_NONE,
    VERDICT_ADMITTED,
    VERDICT_REFUSED_EVERYWHERE,
    VERDICT_REFUSED_HERE
};

static struct {
    bool asked;
    bool by_default;
    struct option_value option;
    uint32_t node_index;
    uint32_t node_count;
    uint32_t task_count;
    uint32_t tasks_forked;
    uint32_t tasks_exited;
    bool has_liaison;
    struct problem obstacle; /* why not */
    enum wire_blame blame;
    /* Shared with the tasks, which are forked before it is known and held until after. */
    struct {
        _Atomic enum verdict verdict;
        _Atomic enum wire_advice advice;
    } * shared;
} step;

static struct liaison liaison;

static bool read_option(spank_t spank, const char *default_class)
{
    char *text = plugin.option;

    if (!plugin.option_given && liaison.request.step_id == SLURM_BATCH_SCRIPT)
        plugin.option_given =
            spank_getenv(spank, CARRIED_OPTION, text, sizeof(plugin.option)) == ESPANK_SUCCESS;
    if (!plugin.option_given) {
        spank_err_t error = spank_getenv(spank, CARRIED_MP_PRIORITY, text, sizeof(plugin.option));
        if (error == ESPANK_ENV_NOEXIST)
            error = spank_getenv(spank, "MP_PRIORITY", text, sizeof(plugin.option));
        step.by_default = error == ESPANK_ENV_NOEXIST || !*text;
        if (step.by_default && !*default_class)
            return false;
        if (step.by_default)
            snprintf(text, sizeof(plugin.option), "%s", default_class);
    }
    if (option_parse(text, &step.option, &step.obstacle))
        return step.option.kind == OPTION_CLASS;
    problem_set(&step.obstacle, "%s: %s", plugin.option_given ? "--cosched" : "MP_PRIORITY",
                step.obstacle.text);
    step.blame = WIRE_BLAME_REQUEST;
    return true;
}

/* The user can forge the variables, but only to be out of step with themselves. */
static bool job_has_one_node(spank_t spank)
{
    char text[256];

    return step.node_count <= 1 &&
           spank_getenv(spank, "SLURM_HET_SIZE", text, sizeof(text)) == ESPANK_ENV_NOEXIST &&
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
    request->flags =
        (step.option.strict ? WIRE_STRICT : 0) | (step.option.detached ? WIRE_START_DETACHED : 0) |
        (liaison.record ? WIRE_REPORT : 0) | (job_has_one_node(spank) ? WIRE_ONE_NODE : 0) |
        (request->step_id == WIRE_BATCH_STEP || environment_binds_itself(spank) ? WIRE_BINDS_ITSELF
                                                                                : 0);
    spank_get_item(spank, S_STEP_CPUS_PER_TASK, &request->cpus_per_task);
    snprintf(request->class_name, sizeof(request->class_name), "%s", step.option.class_name);
    snprintf(request->policy_path, sizeof(request->policy_path), "%s", path);
    return true;
}

void remote_begin(spank_t spank)
{
    struct wire_join *request = &liaison.request;
    const char *node_name = getenv("SLURMD_NODENAME");

    spank_get_item(spank, S_JOB_ID, &request->job_id);
    spank_get_item(spank, S_JOB_STEPID, &request->step_id);
    /* The extern step has no task, and the interactive one is salloc's shell. */
    if (request->step_id == SLURM_EXTERN_CONT || request->step_id == SLURM_INTERACTIVE_STEP)
        return;

    spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.task_count);
    if (request->step_id != SLURM_BATCH_SCRIPT) {
        spank_get_item(spank, S_JOB_NODEID, &step.node_index);
        spank_get_item(spank, S_JOB_NNODES, &step.node_count);
    }
    if (node_name)
        snprintf(liaison.node_name, sizeof(liaison.node_name), "%s", node_name);
    else
        gethostname(liaison.node_name, sizeof(liaison.node_name) - 1);
    /* A batch script's steps inherit the option, and would get its noise twice. */
    if (request->step_id != SLURM_BATCH_SCRIPT)
        noise_begin(spank, step.node_index);
    struct job_facts facts = job_read_facts(request->job_id);
    step.asked = read_option(spank, facts.default_class);
    if (!step.asked)
        return;
    memcpy(request->account, facts.account, sizeof(request->account));
    memcpy(request->partition, facts.partition, sizeof(request->partition));
    if (*step.option.report)
        liaison.record =
            record_prepare(spank, step.option.report, step.node_index, step.node_count);

    void *page =
        mmap(NULL, sizeof(*step.shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    step.shared = page == MAP_FAILED ? NULL : page;
    liaison.tasks = calloc(step.task_count, sizeof(*liaison.tasks));
    if (!step.shared || !liaison.tasks)
        problem_set(&step.obstacle, "slurmstepd is out of memory");
    else if (step.option.kind == OPTION_CLASS && !fill_request(spank, request, &step.obstacle))
        step.blame = WIRE_BLAME_REQUEST;
    else if (step.option.kind == OPTION_CLASS)
        step.has_liaison = liaison_start(&liaison, &step.obstacle);
}

static bool cause_is_shared(spank_t spank)
{
    char outcome[32] = "";

    spank_getenv(spank, SUBMIT_OUTCOME, outcome, sizeof(outcome));
    if (step.blame == WIRE_BLAME_JOB)
        return true;
    if (step.blame == WIRE_BLAME_POLICY)
        return !strcmp(outcome, outcome_of(step.obstacle.text).text);
    /* A submitting host without the policy cannot tell, and a mistyped class is the common case. */
    return step.blame == WIRE_BLAME_REQUEST &&
           (!step.has_liaison || strcmp(outcome, OUTCOME_ALLOWED) != 0);
}

static void ask_daemon(spank_t spank)
{
    const char *outcome =
        step.option.strict ? "strict, so the step fails" : "the job runs normally";
    enum verdict verdict = VERDICT_ADMITTED;

    if (!step.has_liaison || !liaison_join(&liaison, &step.blame, &step.obstacle))
        verdict = cause_is_shared(spank) ? VERDICT_REFUSED_EVERYWHERE : VERDICT_REFUSED_HERE;
    /* The user has not asked for a default, and needs no word if it is not for this job. */
    bool quiet =
        step.by_default && (step.blame == WIRE_BLAME_REQUEST || step.blame == WIRE_BLAME_JOB);
    if (!quiet && verdict == VERDICT_REFUSED_HERE)
        slurm_spank_log("cosched: %s: %s; %s", liaison.node_name, step.obstacle.text, outcome);
    else if (!quiet && verdict == VERDICT_REFUSED_EVERYWHERE && step.node_index == 0)
        slurm_spank_log("cosched: %s; %s", step.obstacle.text, outcome);
    if (step.shared) {
        step.shared->advice = verdict == VERDICT_ADMITTED ? liaison.verdict.advice : 0;
        step.shared->verdict = verdict;
    }
}

void remote_task_forked(spank_t spank)
{
    pid_t task = 0;

    if (step.tasks_forked == step.task_count)
        return;
    spank_get_item(spank, S_TASK_PID, &task);
    noise_add_task(task);
    if (step.has_liaison)
        liaison.tasks[liaison.task_count++] = task;
    if (++step.tasks_forked < step.task_count)
        return;

    noise_start(liaison.node_name, step.has_liaison ? &liaison.request : NULL);
    if (step.asked)
        ask_daemon(spank);
    noise_release(step.shared && step.shared->verdict == VERDICT_ADMITTED);
}

/* The other nodes know nothing of our refusal, and their ranks would wait for ours for ever. */
static void cancel_step(void)
{
    char id[32];
    pid_t pid;

    snprintf(id, sizeof(id), "%u.%u", liaison.request.job_id, liaison.request.step_id);
    /* They get time to print their own refusals; and if all have one, few have to cancel. */
    usleep(1000000 + step.node_index % 256 * 20000);
    if (posix_spawn(&pid, SCANCEL_PATH, NULL, NULL,
                    (char *[]){"scancel", "--quiet", "--signal=KILL", id, NULL}, environ) == 0)
        waitpid(pid, NULL, 0);
}

void remote_task_starts(spank_t spank)
{
    enum verdict verdict = step.shared ? step.shared->verdict : VERDICT_REFUSED_HERE;
    int task = 0;

    if (!step.asked)
        return;
    environment_prepare(spank, verdict == VERDICT_ADMITTED && step.option.io_auto,
                        step.shared ? step.shared->advice : WIRE_ADVISE_NOTHING);
    if (verdict == VERDICT_ADMITTED || !step.option.strict)
        return;

    /* An optional plugin's failure would be ignored. */
    spank_get_item(spank, S_TASK_ID, &task);
    if (verdict == VERDICT_REFUSED_HERE && step.node_count > 1 && task == 0)
        cancel_step();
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
    noise_end(liaison.node_name);
    if (step.has_liaison)
        liaison_leave(&liaison);
}
