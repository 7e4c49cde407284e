#include "spank/trial.h"

#include "cosched/core/class.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/procfs.h"
#include "spank/launcher.h"
#include "spank/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LATEST_ORIGIN_S (INT64_MAX / 2 / NS_PER_S)
#define LONGEST_NODE_LIST 65536

static struct {
    bool is_wanted, lacks_origin, is_on_jobs_first_node, is_launcher;
} step;

/*
 * mpirun keeps the first node's ranks in the batch step, and has srun start a launcher on the
 * others. That step must have the blocks of the batch step, whose mark holds their origin.
 */
void trial_offer_origin(spank_t spank)
{
    char origin[32] = "";
    uint32_t job_id = 0, nodes = 2;

    if (spank && !spank_get_item(spank, S_JOB_ID, &job_id) && launcher_runs_in(spank))
        procfs_read(origin, sizeof(origin), JOB_TRIAL_MARK, job_id);
    if (spank)
        spank_get_item(spank, S_JOB_NNODES, &nodes);
    if (!*origin && nodes > 1)
        snprintf(origin, sizeof(origin), "%lld",
                 (long long)(clock_read(CLOCK_REALTIME) / NS_PER_S) + 1);
    if (*origin)
        setenv(TRIAL_ORIGIN, origin, 0);
}

static bool is_jobs_first_node(spank_t spank)
{
    static char list[LONGEST_NODE_LIST];
    const char *own = getenv("SLURMD_NODENAME");

    if (!own || spank_getenv(spank, "SLURM_JOB_NODELIST", list, sizeof(list)))
        return true;
    /* The first name has the first number of each range. */
    for (const char *c = list; *c && *c != ','; c++) {
        size_t length = *c == '[' ? strspn(++c, "0123456789") : 1;
        if (strncmp(own, c, length) != 0)
            return false;
        own += length;
        if (c != list && c[-1] == '[' && !(c = strchr(c, ']')))
            return true;
    }
    return !*own;
}

void trial_prepare(spank_t spank, const struct option_value *option, bool is_heterogeneous,
                   struct wire_join *request)
{
    char text[32] = "";
    uint32_t nodes = 1;

    if (request->step_id != WIRE_BATCH_STEP) {
        spank_getenv(spank, TRIAL_ORIGIN, text, sizeof(text));
        spank_get_item(spank, S_JOB_NNODES, &nodes);
    }
    spank_unsetenv(spank, TRIAL_ORIGIN);
    int64_t origin_s = ns_least(ns_most(strtoll(text, NULL, 10), 0), LATEST_ORIGIN_S);
    step.is_wanted = option->trial;
    step.is_launcher = launcher_runs_in(spank);
    step.lacks_origin = !origin_s && (nodes > 1 || is_heterogeneous);
    step.is_on_jobs_first_node = is_jobs_first_node(spank);
    request->details.trial.origin_ns = origin_s * NS_PER_S;
    /* The policy picks jobs by their ids, and each component has its own. */
    request->flags |=
        (option->trial && !step.lacks_origin ? WIRE_TRIAL : 0) |
        (option->no_trial || is_heterogeneous || step.lacks_origin ? WIRE_NO_TRIAL : 0);
}

/* Returns true if the job had none on this node. */
static bool leave_mark(const struct wire_join *request)
{
    char path[sizeof(JOB_TRIAL_MARK) + 16];

    snprintf(path, sizeof(path), JOB_TRIAL_MARK, request->job_id);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    if (fd < 0)
        return errno != EEXIST;
    if (request->step_id == WIRE_BATCH_STEP)
        dprintf(fd, "%lld", (long long)(request->details.trial.origin_ns / NS_PER_S));
    fchmod(fd, 0644);
    close(fd);
    return true;
}

void trial_announce(const struct wire_join *request, bool has_trial)
{
    if (has_trial && leave_mark(request) && !step.is_wanted && step.is_on_jobs_first_node)
        slurm_spank_log("cosched: the site gives this job a trial: class %s is on for at most half "
                        "of the time, to measure its gain (decline with --cosched=%s,trial=no)",
                        request->class_name, request->class_name);
    if (step.is_wanted && step.lacks_origin)
        slurm_spank_log("cosched: srun has not told the nodes when the trial begins, so the step "
                        "runs without one; its host may have the plugin of an older release");
    else if (step.is_wanted && !has_trial)
        slurm_spank_log("cosched: class %s only watches, so a trial has nothing to compare; the "
                        "step runs without one",
                        request->class_name);
}

static struct testimony testify(const struct wire_join *request, const struct notices *notices,
                                uint32_t node_count)
{
    const struct wire_trial *trial = &request->details.trial;
    const struct wire_class *class = &request->details.class;
    struct blocks blocks = blocks_make(class->period_ns, trial->origin_ns);
    struct testimony testimony = {.conduct = trial->conduct,
                                  trial->counts,
                                  .node_index = notices->node_index,
                                  node_count,
                                  blocks};
    struct trial_pairs pairs;

    memcpy(&pairs, trial->pairs, sizeof(pairs));
    trial_end(&pairs);
    testimony.result = trial_judge(&pairs, &blocks);
    testimony.is_partial = (request->step_id == WIRE_BATCH_STEP || step.is_launcher) &&
                           !(request->flags & WIRE_ONE_NODE);
    /* A script needs no word that it has made no progress. */
    testimony.is_wanted = step.is_wanted && (trial->counts || request->step_id != WIRE_BATCH_STEP);
    snprintf(testimony.node_name, sizeof(testimony.node_name), "%s", notices->last.node_name);
    snprintf(testimony.class_name, sizeof(testimony.class_name), "%s", request->class_name);
    snprintf(testimony.stayed_on, sizeof(testimony.stayed_on), "%s",
             class_format_constants(class->pin, class->measures, class->balance,
                                    request->details.collections.processes)
                 .text);
    return testimony;
}

void trial_conclude(const struct wire_join *request, struct notices *notices, uint32_t node_count)
{
    struct testimony testimony = testify(request, notices, node_count);
    struct testimonies own = {0};

    if (notices_testify(notices, &testimony) || notices->node_index != 0)
        return;
    /* The count is only of our component, but srun gives no token to a step of one node. */
    testimony.is_partial |= node_count > 1 || notices->last.token;
    testimony.node_count = 1;
    testimonies_add(&own, &testimony);
    testimonies_tell(&own);
}
