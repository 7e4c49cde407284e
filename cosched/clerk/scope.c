#include "cosched/clerk/scope.h"

#include "cosched/core/list.h"
#include "cosched/journal/weights.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define SLURMS_OWN "system" /* where a new slurmstepd starts */
#define ACCOMPANYING "step_extern,step_batch,step_interactive"

static bool yields(const struct journal_step *step)
{
    return step->state == STEP_LIVE && step->cgroup.changed && step->cpu_cgroup.version == 2 &&
           step->unfavored.kind == LEVEL_IDLE;
}

/* Whether that is the cgroup of a step which yields, or of one that only launches others. */
static bool is_spared(const struct journal *journal, const char *name)
{
    for (const struct journal_step *step = journal->steps; step < journal->steps + JOURNAL_STEPS;
         step++)
        if (step->state == STEP_LIVE && !strcmp(step->cpu_cgroup.name, name))
            return yields(step);
    return list_has(ACCOMPANYING, strrchr(name, '/') + 1);
}

/* The watch comes first, so a folder is either listed or told of. */
static bool holds_only(const struct scope *scope, const struct journal *journal, const char *name,
                       const char *job)
{
    char path[PATH_MAX];
    bool only = true;

    snprintf(path, sizeof(path), "%s%s", scope->root, name);
    DIR *listing = inotify_add_watch(scope->watch_fd, path, IN_CREATE) < 0 ? NULL : opendir(path);
    if (!listing)
        return false;
    for (const struct dirent *entry; only && (entry = readdir(listing));) {
        if (entry->d_type != DT_DIR || *entry->d_name == '.')
            continue;
        snprintf(path, sizeof(path), "%s/%s", name, entry->d_name);
        only = job ? !strcmp(path, job) || !strcmp(entry->d_name, SLURMS_OWN)
                   : is_spared(journal, path);
    }
    closedir(listing);
    return only;
}

static bool cut_last(char *name)
{
    char *last = strrchr(name, '/');

    if (last)
        *last = '\0';
    return last && *name;
}

/* Slurm's tree is NAME.scope/JOB/step_N. */
static bool find_scope(const struct journal *journal, struct cpu_cgroup *job,
                       struct cpu_cgroup *scope)
{
    for (const struct journal_step *step = journal->steps; step < journal->steps + JOURNAL_STEPS;
         step++) {
        *job = yields(step) ? step->cpu_cgroup : (struct cpu_cgroup){0};
        if (!cut_last(job->name))
            continue;
        *scope = *job;
        return cut_last(scope->name) && strstr(strrchr(scope->name, '/'), "slurmstepd.scope");
    }
    return false;
}

void scope_tend(struct scope *scope, struct journal *journal)
{
    struct cpu_cgroup job, all;
    char folder[2 * CGROUP_PATH_SIZE], told[4096];
    bool is_found = find_scope(journal, &job, &all);

    if (is_found && scope->watch_fd < 0 && cgroups_root("", scope->root))
        scope->watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    while (scope->watch_fd >= 0 && read(scope->watch_fd, told, sizeof(told)) > 0)
        continue;
    if (!is_found || !holds_only(scope, journal, all.name, job.name) ||
        !holds_only(scope, journal, job.name, NULL)) {
        weights_lift_scope(&journal->scope);
        return;
    }
    snprintf(folder, sizeof(folder), "%s%s", scope->root, all.name);
    weights_lower_scope(&journal->scope, folder);
}
