#include "cosched/journal/weights.h"

#include "cosched/linux/log.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LEAST_WEIGHT 1 /* on version 2 */

struct weight_file {
    char folder[2 * CGROUP_PATH_SIZE];
    const char *name;
};

static struct weight_file find_weight(const struct cpu_cgroup *where)
{
    struct weight_file file = {.name = where->version == 1 ? "cpu.shares" : "cpu.weight"};
    int root = cgroups_root(where->version == 1 ? "cpu" : "", file.folder);

    snprintf(file.folder + root, sizeof(file.folder) - root, "%s", where->name);
    return file;
}

static bool write_weight(struct weight_file file, int64_t weight)
{
    char text[32];

    snprintf(text, sizeof(text), "%" PRId64, weight);
    return cgroups_set(file.folder, file.name, text);
}

static void lower_cgroup(struct journal_step *step, int nice)
{
    int64_t least = step->cpu_cgroup.version == 1 ? 2 : LEAST_WEIGHT;
    int64_t weight = least;
    char text[32] = "";

    if (!step->cpu_cgroup.version || step->cgroup.changed)
        return;
    struct weight_file file = find_weight(&step->cpu_cgroup);
    bool done = cgroups_get(file.folder, file.name, text, sizeof(text));
    step->cgroup.original = strtoll(text, NULL, 10);
    if (step->unfavored.kind == LEVEL_NICE)
        for (weight = step->cgroup.original; nice > 0 && weight > least; nice--)
            weight = weight * 4 / 5; /* one step of the kernel's own scale */
    step->cgroup.changed = done;
    if (!done || !write_weight(file, weight)) {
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

void weights_lower(struct journal_step *step)
{
    struct level unfavored = step->unfavored;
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

static int64_t read_scope(const char *folder)
{
    char text[32] = "";

    cgroups_get(folder, "cpu.weight", text, sizeof(text));
    return strtoll(text, NULL, 10);
}

static void write_scope(const struct journal_scope *scope, int64_t weight)
{
    char text[32];

    snprintf(text, sizeof(text), "%" PRId64, weight);
    cgroups_set(scope->folder, "cpu.weight", text);
}

void weights_lift_scope(struct journal_scope *scope)
{
    if (scope->changed && read_scope(scope->folder) == LEAST_WEIGHT)
        write_scope(scope, scope->original);
    scope->changed = false;
}

/* systemd writes its own value again whenever it reloads. */
void weights_lower_scope(struct journal_scope *scope, const char *folder)
{
    int64_t weight = read_scope(folder);

    if (weight <= LEAST_WEIGHT)
        return;
    weights_lift_scope(scope);
    scope->original = weight;
    snprintf(scope->folder, sizeof(scope->folder), "%s", folder);
    scope->changed = true;
    write_scope(scope, LEAST_WEIGHT);
}

void weights_lift(const struct journal *journal, struct journal_step *step)
{
    struct journal_weight *record = &step->autogroup;

    if (record->changed &&
        !write_autogroup(step->membership.stepd, record->group, record->original)) {
        /* The group outlives a killed slurmstepd for as long as it has a member. */
        struct id_list members = journal_list_members(journal, step);
        for (size_t i = 0; i < members.count; i++)
            if (write_autogroup(members.ids[i], record->group, record->original))
                break;
        free(members.ids);
    }
    record->changed = false;

    if (step->cgroup.changed)
        write_weight(find_weight(&step->cpu_cgroup), step->cgroup.original); /* it may be gone */
    step->cgroup.changed = false;
}
