#include "cosched/linux/membership.h"

#include "cosched/linux/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_ANCESTORS 64
#define MAX_PROCESSES 65536

struct membership membership_discover(const char *cgroups, pid_t stepd)
{
    struct membership found = {.stepd = stepd};
    char *folder = found.folder;
    int root;

    if ((root = cgroups_locate(cgroups, "freezer", folder)) && cgroups_cut_at_step(folder + root)) {
        found.kind = MEMBERSHIP_CGROUP_V1;
    } else if ((root = cgroups_locate(cgroups, "", folder)) && cgroups_cut_at_step(folder + root)) {
        /* slurmstepd itself lives beside it, in "slurm". */
        snprintf(strchr(folder, '\0'), CGROUP_PATH_SIZE - strlen(folder), "/user");
        if (access(folder, F_OK) == 0)
            found.kind = MEMBERSHIP_CGROUP_V2;
    }
    return found;
}

/* Adds the process's threads to one list and its children to the other. */
static void add_family(pid_t pid, struct id_list *threads, struct id_list *children)
{
    size_t first = threads->count;

    procfs_list_ids(threads, "/proc/%d/task", pid);
    for (size_t i = first; i < threads->count; i++)
        procfs_read_ids(children, "/proc/%d/task/%d/children", pid, threads->ids[i]);
}

void membership_add_children(pid_t pid, struct id_list *list)
{
    struct id_list threads = {0};

    add_family(pid, &threads, list);
    free(threads.ids);
}

/* A process whose parent ended before we looked is still in the step's session. */
static void add_orphans(pid_t stepd, struct id_list *list)
{
    struct id_list adopted = {0};
    pid_t session = getsid(stepd);

    procfs_read_ids(&adopted, "/proc/1/task/1/children");
    for (size_t i = 0; session > 0 && i < adopted.count; i++)
        if (adopted.ids[i] != stepd && getsid(adopted.ids[i]) == session)
            id_list_add(list, adopted.ids[i]);
    free(adopted.ids);
}

static void list_by_descent(pid_t stepd, struct id_list *list)
{
    struct id_list known = *list, born = {0};

    add_orphans(stepd, &born);
    id_list_sort(&known);
    *list = (struct id_list){0};
    for (size_t i = 0; i < known.count; i++)
        add_family(known.ids[i], list, &born);
    for (size_t i = 0; i < born.count && i < MAX_PROCESSES; i++)
        if (!id_list_has(&known, born.ids[i]))
            add_family(born.ids[i], list, &born);
    list->incomplete |= known.incomplete || born.incomplete;
    free(known.ids);
    free(born.ids);
}

void membership_list(const struct membership *membership, struct id_list *list)
{
    if (membership->kind == MEMBERSHIP_DESCENT) {
        list_by_descent(membership->stepd, list);
    } else {
        list->count = 0;
        list->incomplete = false;
        if (membership->kind == MEMBERSHIP_CGROUP_V1)
            cgroups_list(membership->folder, "tasks", 0, list);
        else
            cgroups_list(membership->folder, "cgroup.threads", CGROUP_SUBTREE, list);
    }
    id_list_sort(list);
}

pid_t membership_find_stepd(pid_t pid)
{
    struct task_status status = {.parent = pid};
    char name[32];

    for (int i = 0; i < MAX_ANCESTORS && task_read_status(status.parent, &status); i++) {
        if (status.parent <= 1) {
            pid_t leader = getsid(pid); /* an orphan keeps its session */
            return task_is_roots(leader, "slurmstepd") ? leader : 0;
        }
        if (!task_read_name(status.parent, name, sizeof(name)))
            break;
        if (!strcmp(name, "slurmstepd"))
            return status.parent;
    }
    return -1;
}

/* Its title is "slurmstepd: [JOB.STEP]". A user's process could make the reading wait. */
uint32_t membership_job(pid_t stepd)
{
    char title[64];

    if (!task_is_roots(stepd, "slurmstepd") ||
        !procfs_read(title, sizeof(title), "/proc/%d/cmdline", stepd))
        return 0;
    int64_t job_id = procfs_field(title, "[");
    return job_id > 0 ? (uint32_t)job_id : 0;
}

bool membership_of_any_job(pid_t pid)
{
    char text[4096];

    return !procfs_read(text, sizeof(text), "/proc/%d/cgroup", pid) || strstr(text, "/step_") ||
           membership_find_stepd(pid);
}

bool membership_is_suspended(const struct membership *membership, pid_t tid)
{
    struct task_status status;
    char text[256] = "";

    if (membership->kind != MEMBERSHIP_DESCENT)
        cgroups_get(membership->folder,
                    membership->kind == MEMBERSHIP_CGROUP_V1 ? "freezer.state" : "cgroup.events",
                    text, sizeof(text));
    return !strncmp(text, "FR", 2) || strstr(text, "frozen 1") ||
           (task_read_status(tid, &status) && status.state == 'T');
}
