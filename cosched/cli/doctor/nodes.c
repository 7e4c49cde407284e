/* The doctor under srun. Its tasks share no channel but, as a rule, their working folder. */
#include "cosched/cli/doctor/doctor.h"
#include "cosched/linux/tick.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define POLL_US 100000
#define TOGETHER_NS (100 * NS_PER_US)
#define POLLS 200 /* without news */

static int64_t variable(const char *name)
{
    int64_t value;

    return getenv(name) && integer_parse(getenv(name), 0, UINT32_MAX, &value) ? value : -1;
}

static bool hand_in(const char *folder, int64_t node, json_t *report)
{
    char draft[128], path[128];

    snprintf(draft, sizeof(draft), "%s/.%d", folder, (int)node);
    snprintf(path, sizeof(path), "%s/%d", folder, (int)node);
    return json_dump_file(report, draft, JSON_COMPACT) == 0 && rename(draft, path) == 0;
}

/* By listing the folder: NFS would remember for a minute that a name was absent. */
static size_t collect(const char *folder, json_t *reports)
{
    DIR *listing = opendir(folder);
    size_t news = 0;
    char path[512];

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (*entry->d_name == '.')
            continue;
        snprintf(path, sizeof(path), "%s/%s", folder, entry->d_name);
        news += json_array_append_new(reports, json_load_file(path, 0, NULL)) == 0;
        unlink(path);
    }
    if (listing)
        closedir(listing);
    return news;
}

json_t *nodes_gather(struct exam *exam, json_t *report)
{
    int64_t count = variable("SLURM_STEP_NUM_NODES"), node = variable("SLURM_NODEID");
    json_t *reports = json_pack("[o]", report);
    char folder[64];

    if (count < 2 || node < 0 || exam->quick)
        return reports;
    snprintf(folder, sizeof(folder), ".cosched-doctor-%u.%u", (unsigned)variable("SLURM_JOB_ID"),
             (unsigned)variable("SLURM_STEP_ID"));
    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || (node && !hand_in(folder, node, report))) {
        exam_find(exam, WARNING, "nodes", "Run srun from a folder that all nodes can write.",
                  "the nodes cannot be compared: %m");
        return reports;
    }
    if (node) {
        json_decref(reports);
        return NULL;
    }
    for (int polls = 0; (int64_t)json_array_size(reports) < count && polls < POLLS; polls++) {
        usleep(POLL_US);
        polls = collect(folder, reports) ? 0 : polls;
    }
    rmdir(folder);
    if ((int64_t)json_array_size(reports) < count)
        exam_find(exam, WARNING, "nodes", "Run srun from a folder that all nodes share.",
                  "only %zu of %d nodes have reported", json_array_size(reports), (int)count);
    return reports;
}

static json_t *policy_of(json_t *report)
{
    json_t *policy = json_object_get(report, "policy");

    return json_is_object(policy) ? json_incref(policy) : NULL;
}

static json_t *time_source_of(json_t *report)
{
    json_t *clock = json_object_get(report, "clock");

    return json_pack("[OO]", json_object_get(clock, "source"), json_object_get(clock, "reference"));
}

/* Gives the finding to each node whose trait is not that of the most nodes. */
static void blame_minority(struct exam *exam, json_t *reports, json_t *(*trait_of)(json_t *),
                           enum severity severity, const char *remedy, const char *text)
{
    json_t *groups = json_object(), *report, *group, *largest = NULL, *own = exam->findings;
    const char *key;
    size_t index;

    json_array_foreach (reports, index, report) {
        json_t *trait = trait_of(report);
        char *spelled = trait ? json_dumps(trait, JSON_SORT_KEYS) : NULL;
        if (spelled && !json_object_get(groups, spelled))
            json_object_set_new(groups, spelled, json_array());
        group = spelled ? json_object_get(groups, spelled) : NULL;
        json_array_append(group, report);
        largest = json_array_size(group) > json_array_size(largest) ? group : largest;
        free(spelled);
        json_decref(trait);
    }
    json_object_foreach(groups, key, group)
    {
        json_array_foreach (group == largest ? NULL : group, index, report) {
            exam->findings = json_object_get(report, "findings");
            exam_find(exam, severity, "nodes", remedy, "%s %s", text,
                      json_string_value(json_object_get(json_array_get(largest, 0), "name")));
        }
    }
    exam->findings = own;
    json_decref(groups);
}

static struct tick tick_of(json_t *report)
{
    json_t *tick = json_object_get(report, "tick");

    return (struct tick){json_integer_value(json_object_get(tick, "period_ns")),
                         json_integer_value(json_object_get(tick, "phase_ns"))};
}

static void compare_ticks(struct exam *exam, json_t *reports)
{
    json_t *own = exam->findings, *report, *first = json_array_get(reports, 0);
    struct tick usual = tick_of(first);
    size_t index;

    json_array_foreach (reports, index, report) {
        struct tick tick = tick_of(report);
        exam->findings = json_object_get(report, "findings");
        if (usual.period_ns > 0 && tick.period_ns > 0 &&
            (tick.period_ns != usual.period_ns ||
             llabs(tick_distance(tick.phase_ns % tick.period_ns - usual.phase_ns % tick.period_ns,
                                 tick.period_ns)) > TOGETHER_NS))
            exam_find(
                exam, ADVICE, "tick",
                "For fine-grained jobs, run cosched ticks --align on every node after its boot.",
                "the timer tick is over %s from that of %s", duration_format(TOGETHER_NS).text,
                json_string_value(json_object_get(first, "name")));
    }
    exam->findings = own;
}

void nodes_compare(struct exam *exam, json_t *reports)
{
    compare_ticks(exam, reports);
    blame_minority(exam, reports, policy_of, FAULT, "Give all nodes the same one.",
                   "the policy differs from that of");
    blame_minority(exam, reports, time_source_of, exam->only_watches ? ADVICE : FAULT,
                   "Give all nodes one grandmaster or server.",
                   "the clock follows another source than that of");
}
