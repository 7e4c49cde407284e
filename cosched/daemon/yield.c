#include "cosched/daemon/yield.h"

#include "config.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/tuning.h"
#include "cosched/daemon/undo.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool holds_only_tasks(const char *folder, const struct membership *membership)
{
    struct id_list inside = {0}, tasks = {0};

    procfs_read_ids(&inside, "%s/cgroup.procs", folder);
    membership_add_tasks(membership, &tasks);
    id_list_sort(&tasks);
    bool only = inside.count && !inside.incomplete;
    for (size_t i = 0; i < inside.count; i++)
        only &= id_list_has(&tasks, inside.ids[i]);
    free(inside.ids);
    free(tasks.ids);
    return only;
}

struct cpu_cgroup yield_find_cgroup(const char *cgroups, const struct membership *membership)
{
    struct cpu_cgroup found = {.version = 1};
    char folder[CGROUP_PATH_SIZE], weight[32];
    int root = cgroups_locate(cgroups, "cpu", folder);

    if (!root) {
        found.version = 2;
        root = cgroups_locate(cgroups, "", folder);
    }
    if (!HAVE_LIBCGROUP || !root || !strcmp(folder + root, "/") ||
        !(cgroups_cut_at_step(folder + root) || holds_only_tasks(folder, membership)) ||
        (found.version == 2 && !procfs_read(weight, sizeof(weight), "%s/cpu.weight", folder)))
        return (struct cpu_cgroup){0};
    snprintf(found.name, sizeof(found.name), "%s", folder + root);
    return found;
}

static const char *weight_file(const struct cpu_cgroup *where)
{
    return where->version == 1 ? "cpu.shares" : "cpu.weight";
}

static bool read_weight(const struct cpu_cgroup *where, int64_t *weight)
{
    char text[32] = "";
    bool done = tuning_get("cpu", where->name, weight_file(where), text, sizeof(text));

    *weight = strtoll(text, NULL, 10);
    return done;
}

static bool write_weight(const struct cpu_cgroup *where, int64_t weight)
{
    char text[32];

    snprintf(text, sizeof(text), "%" PRId64, weight);
    return tuning_set("cpu", where->name, weight_file(where), text);
}

static void lower_cgroup(struct journal_step *step, int nice)
{
    int64_t least = step->cpu_cgroup.version == 1 ? 2 : 1;
    int64_t weight = least;

    if (!step->cpu_cgroup.version || step->cgroup.changed)
        return;
    bool done = read_weight(&step->cpu_cgroup, &step->cgroup.original);
    if (step->class.unfavored.kind == LEVEL_NICE)
        for (weight = step->cgroup.original; nice > 0 && weight > least; nice--)
            weight = weight * 4 / 5; /* one step of the kernel's own scale */
    step->cgroup.changed = done;
    if (!done || !write_weight(&step->cpu_cgroup, weight)) {
        log_line(LOG_WARNING, "cannot lower the weight of the cgroup %s", step->cpu_cgroup.name);
        step->cgroup.changed = false;
        step->cpu_cgroup.version = 0;
    }
}

static bool read_autogroup(pid_t pid, int64_t *group, int64_t *nice)
{
    char text[64];

    if (!procfs_read(text, sizeof(text), "/proc/%d/autogroup", pid))
        return false;
    *group = procfs_field(text, "/autogroup-");
    *nice = procfs_field(text, " nice");
    return *group > 0;
}

static bool write_autogroup(pid_t pid, int64_t group, int64_t nice)
{
    int64_t its_group, its_nice;
    char text[24];

    if (!read_autogroup(pid, &its_group, &its_nice) || its_group != group)
        return false;
    snprintf(text, sizeof(text), "%" PRId64, nice);
    /* Without CAP_SYS_ADMIN the kernel takes ten writes a second. */
    for (int tries = 0; !procfs_write(text, "/proc/%d/autogroup", pid); tries++) {
        if (errno != EAGAIN || tries == 20)
            return false;
        usleep(20000);
    }
    return true;
}

void yield_lower(struct journal_step *step)
{
    struct level unfavored = step->class.unfavored;
    int nice = unfavored.kind == LEVEL_IDLE ? LEVEL_WEAKEST_NICE : unfavored.value;
    struct journal_weight *record = &step->autogroup;

    if (level_is_realtime(unfavored) || nice <= 0)
        return;
    /* slurmstepd starts a session for each step, and with it an autogroup. */
    if (!record->changed &&
        read_autogroup(step->membership.stepd, &record->group, &record->original)) {
        record->changed = true;
        write_autogroup(step->membership.stepd, record->group, nice);
    }
    lower_cgroup(step, nice);
}

void yield_lift(const struct journal *journal, struct journal_step *step)
{
    struct journal_weight *record = &step->autogroup;

    if (record->changed &&
        !write_autogroup(step->membership.stepd, record->group, record->original)) {
        /* The group outlives a killed slurmstepd for as long as it has a member. */
        struct id_list members = {0};
        undo_list_members(journal, step, &members);
        for (size_t i = 0; i < members.count; i++)
            if (write_autogroup(members.ids[i], record->group, record->original))
                break;
        free(members.ids);
    }
    record->changed = false;

    if (step->cgroup.changed)
        write_weight(&step->cpu_cgroup, step->cgroup.original); /* it may be gone */
    step->cgroup.changed = false;
}
