#include "cosched/daemon/cgroups.h"

#include "cosched/core/cpus.h"
#include "cosched/core/list.h"
#include "cosched/daemon/log.h"
#include "cosched/daemon/procfs.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct hierarchy {
    char controllers[128];
    char path[CGROUP_PATH_SIZE];
};

/* Reads a line such as "4:cpu,cpuacct:/slurm", and passes it. */
static bool next_hierarchy(const char **text, struct hierarchy *out)
{
    const char *end = strchrnul(*text, '\n');
    const char *first = memchr(*text, ':', end - *text);
    const char *second = first ? memchr(first + 1, ':', end - first - 1) : NULL;

    if (!second)
        return false;
    snprintf(out->controllers, sizeof(out->controllers), "%.*s", (int)(second - first - 1),
             first + 1);
    snprintf(out->path, sizeof(out->path), "%.*s", (int)(end - second - 1), second + 1);
    *text = end + (*end != '\0');
    return true;
}

/* Of several mounts the last counts, as it may cover the others. */
static int find_mount(const char *controller, char folder[CGROUP_PATH_SIZE])
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    int length = 0;

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (*controller
                ? !strcmp(mount->mnt_type, "cgroup") && list_has(mount->mnt_opts, controller)
                : !strcmp(mount->mnt_type, "cgroup2"))
            length = snprintf(folder, CGROUP_PATH_SIZE, "%s", mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    return length < CGROUP_PATH_SIZE ? length : 0;
}

int cgroups_locate(const char *membership, const char *controller, char folder[CGROUP_PATH_SIZE])
{
    for (struct hierarchy line; next_hierarchy(&membership, &line);) {
        if (*controller ? !list_has(line.controllers, controller) : *line.controllers)
            continue;
        int length = find_mount(controller, folder);
        int room = CGROUP_PATH_SIZE - length;
        bool fits = snprintf(folder + length, room, "%s", line.path) < room;
        return fits && access(folder, F_OK) == 0 ? length : 0;
    }
    return 0;
}

bool cgroups_cut_at_step(char *path)
{
    char *step = strstr(path, "/step_");

    if (step)
        *strchrnul(step + 1, '/') = '\0';
    return step;
}

void cgroups_add_step_cpus(const char *membership, cpu_set_t *cpus)
{
    char folder[CGROUP_PATH_SIZE], list[4096];
    int root = cgroups_locate(membership, "cpuset", folder);

    if (!root)
        root = cgroups_locate(membership, "", folder);
    if (!root || !cgroups_cut_at_step(folder + root))
        return;
    /* On version 2 Slurm confines the "user" folder below the step's. */
    if (procfs_read(list, sizeof(list), "%s/user/cpuset.cpus", folder) ||
        procfs_read(list, sizeof(list), "%s/cpuset.cpus", folder))
        cpus_add_list(cpus, list);
}

void cgroups_leave(void)
{
    char membership[4096], root[CGROUP_PATH_SIZE], own[PATH_MAX], host[HOST_NAME_MAX + 1] = "";
    const char *rest = membership;

    if (!procfs_read(membership, sizeof(membership), "/proc/self/cgroup"))
        return;
    gethostname(host, sizeof(host) - 1);
    for (struct hierarchy line; next_hierarchy(&rest, &line);) {
        *strchrnul(line.controllers, ',') = '\0';
        if (!strcmp(line.path, "/") || !find_mount(line.controllers, root) ||
            procfs_write("0", "%s/cgroup.procs", root))
            continue;
        /* In a cgroup namespace the root is an inner node, which may hold no processes. */
        snprintf(own, sizeof(own), "%s/cosched-%s", root, host);
        if ((mkdir(own, 0755) < 0 && errno != EEXIST) || !procfs_write("0", "%s/cgroup.procs", own))
            log_line(LOG_WARNING, "cannot leave the cgroup %s%s: %m", root, line.path);
    }
}
