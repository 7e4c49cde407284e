/*
 * A cgroup that holds nothing of Slurm's is confined where it is. Processes in the root, which
 * cannot be confined, move into a cpuset of ours; on version 1, that is all that we do.
 */
#include "cosched/core/cpus.h"
#include "cosched/isolate/pass.h"
#include "cosched/linux/clock.h"
#include "cosched/linux/log.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEPTH 4
#define DISSOLVE_NS (5 * NS_PER_S)

struct tree {
    char root[CGROUP_PATH_SIZE];
    bool unified;
    bool systemds;
};

static bool find_tree(struct tree *tree)
{
    tree->unified = !cgroups_root("cpuset", tree->root);
    tree->systemds = tree->unified && access("/run/systemd/system", F_OK) == 0;
    return !tree->unified || cgroups_root("", tree->root);
}

static bool enable_below(struct pass *pass, const char *folder)
{
    char enabled[256];

    if (cgroups_get(folder, "cgroup.subtree_control", enabled, sizeof(enabled)) &&
        strstr(enabled, "cpuset"))
        return true;
    threads_save_jobs(pass);
    bool done = ledger_record(&pass->ledger, CHANGE_CONTROLLER, folder, "") &&
                cgroups_set(folder, "cgroup.subtree_control", "+cpuset");
    threads_restore_jobs(pass);
    return done;
}

static bool confine(struct pass *pass, const struct tree *tree, const char *parent,
                    const char *folder)
{
    const char *name = folder + strlen(tree->root);
    struct cpus_text original;

    if (tree->systemds) {
        threads_save_jobs(pass);
        bool done = systemd_confine(pass, strrchr(folder, '/') + 1);
        threads_restore_jobs(pass);
        return done;
    }
    return enable_below(pass, parent) &&
           cgroups_get(folder, "cpuset.cpus", original.text, sizeof(original.text)) &&
           ledger_record(&pass->ledger, CHANGE_CPUSET, name, original.text) &&
           cgroups_set(folder, "cpuset.cpus", cpus_format(&pass->plan.system).text);
}

static void walk(struct pass *pass, const struct tree *tree, const char *parent, int depth)
{
    DIR *listing = opendir(parent);
    char folder[PATH_MAX];

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct id_list processes = {0};
        bool slurms = false, exposed = false;

        if (entry->d_type != DT_DIR || *entry->d_name == '.' || strstr(entry->d_name, "slurmstepd"))
            continue;
        snprintf(folder, sizeof(folder), "%s/%s", parent, entry->d_name);
        cgroups_list(folder, "cgroup.procs", CGROUP_SUBTREE, &processes);
        for (size_t i = 0; i < processes.count && !slurms; i++) {
            slurms = threads_are_slurms(processes.ids[i]);
            exposed = exposed || threads_exposed(pass, processes.ids[i]);
        }
        free(processes.ids);

        /* What lies below any other unit than a slice is that unit's own business. */
        if (slurms && depth < MAX_DEPTH && (!tree->systemds || strstr(entry->d_name, ".slice")))
            walk(pass, tree, folder, depth + 1);
        else if (exposed && !slurms && !processes.incomplete)
            confine(pass, tree, parent, folder); /* what stays behind is named later */
    }
    if (listing)
        closedir(listing);
}

static bool make_group(struct pass *pass, const struct tree *tree, const char *folder)
{
    char nodes[256];

    return (!tree->unified || enable_below(pass, tree->root)) &&
           ledger_record(&pass->ledger, CHANGE_GROUP, strrchr(folder, '/') + 1, "") &&
           cgroups_make(folder) &&
           (tree->unified || (cgroups_get(tree->root, "cpuset.mems", nodes, sizeof(nodes)) &&
                              cgroups_set(folder, "cpuset.mems", nodes))) &&
           cgroups_set(folder, "cpuset.cpus", cpus_format(&pass->plan.system).text);
}

static void gather_root(struct pass *pass, const struct tree *tree)
{
    char host[HOST_NAME_MAX + 1] = "", folder[PATH_MAX];
    struct id_list inside = {0}, outside = {0};

    gethostname(host, sizeof(host) - 1);
    snprintf(folder, sizeof(folder), "%s/cosched-system-%s", tree->root, host);

    /* A slurmd that was restarted meanwhile is born there. */
    cgroups_list(folder, "cgroup.procs", 0, &inside);
    for (size_t i = 0; i < inside.count; i++)
        if (threads_are_slurms(inside.ids[i]))
            cgroups_move(tree->root, inside.ids[i]);

    if (make_group(pass, tree, folder))
        cgroups_list(tree->root, "cgroup.procs", 0, &outside);
    for (size_t i = 0; i < outside.count; i++) {
        pid_t pid = outside.ids[i];
        if (!taskstat_has_flag(pid, TASK_OF_KERNEL) && threads_exposed(pass, pid) &&
            !threads_are_slurms(pid))
            cgroups_move(folder, pid);
    }
    free(inside.ids);
    free(outside.ids);
}

void cpusets_confine(struct pass *pass)
{
    struct tree tree;

    if (!find_tree(&tree))
        return;
    if (!tree.systemds)
        gather_root(pass, &tree);
    if (tree.unified)
        walk(pass, &tree, tree.root, 0);
}

/*
 * Its members may fork while they are being moved. One that is exiting cannot be moved at all, and
 * may take seconds to go, as when it closes the observer.
 */
static void dissolve(const struct tree *tree, const char *folder)
{
    int64_t until_ns = clock_now() + DISSOLVE_NS;

    while (rmdir(folder) < 0 && errno != ENOENT) {
        if (clock_now() > until_ns) {
            log_line(LOG_WARNING, "cannot remove the cgroup %s: %m", folder);
            return;
        }
        struct id_list inside = {0};
        cgroups_list(folder, "cgroup.procs", 0, &inside);
        for (size_t i = 0; i < inside.count; i++)
            cgroups_move(tree->root, inside.ids[i]);
        free(inside.ids);
        usleep(10000);
    }
}

void cpusets_undo(const struct ledger_entry *entry)
{
    cpu_set_t online = procfs_online_cpus();
    char folder[PATH_MAX];
    struct tree tree;

    if (!find_tree(&tree))
        return;
    snprintf(folder, sizeof(folder), "%s/%s", tree.root, entry->object + (*entry->object == '/'));
    if (entry->change == CHANGE_CONTROLLER) {
        cgroups_set(entry->object, "cgroup.subtree_control", "-cpuset");
    } else if (entry->change == CHANGE_GROUP) {
        dissolve(&tree, folder);
    } else if (entry->change == CHANGE_CPUSET) {
        /* Most kernels refuse to empty the list of a cpuset that has tasks. */
        if (!*entry->original)
            cgroups_set(folder, "cpuset.cpus", cpus_format(&online).text);
        cgroups_set(folder, "cpuset.cpus", *entry->original ? entry->original : "\n");
    }
}
