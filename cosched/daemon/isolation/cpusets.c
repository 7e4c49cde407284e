/*
 * A cgroup that holds nothing of Slurm's is confined where it is. Processes in the root, which
 * cannot be confined, move into a cpuset of ours; on version 1, that is all that we do.
 */
#include "cosched/core/cpus.h"
#include "cosched/daemon/isolation/pass.h"
#include "cosched/daemon/membership.h"
#include "cosched/daemon/task.h"
#include "cosched/daemon/tuning.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEPTH 4
#define MAX_SWEEPS 10

struct tree {
    char root[CGROUP_PATH_SIZE];
    bool unified;
    bool systemds;
};

static bool find_tree(struct tree *tree)
{
    tree->unified = !cgroups_locate("0:cpuset:/", "cpuset", tree->root);
    tree->systemds = tree->unified && access("/run/systemd/system", F_OK) == 0;
    return !tree->unified || cgroups_locate("0::/", "", tree->root);
}

static bool enable_below(struct pass *pass, const char *folder)
{
    char enabled[256];

    if (procfs_read(enabled, sizeof(enabled), "%s/cgroup.subtree_control", folder) &&
        strstr(enabled, "cpuset"))
        return true;
    struct bindings jobs = threads_save_jobs();
    bool done = ledger_record(&pass->ledger, CHANGE_CONTROLLER, folder, "") &&
                procfs_write("+cpuset", "%s/cgroup.subtree_control", folder);
    threads_restore_jobs(&jobs);
    return done;
}

static bool confine(struct pass *pass, const struct tree *tree, const char *parent,
                    const char *folder)
{
    const char *name = folder + strlen(tree->root);
    struct cpus_text original;

    if (tree->systemds) {
        struct bindings jobs = threads_save_jobs();
        bool done = systemd_confine(pass, strrchr(folder, '/') + 1);
        threads_restore_jobs(&jobs);
        return done;
    }
    return enable_below(pass, parent) &&
           procfs_read(original.text, sizeof(original.text), "%s/cpuset.cpus", folder) &&
           ledger_record(&pass->ledger, CHANGE_CPUSET, name, original.text) &&
           tuning_set("cpuset", name, "cpuset.cpus", cpus_format(&pass->plan->system).text);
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
        membership_add_subtree(folder, "cgroup.procs", &processes);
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

static void attach(const struct tree *tree, const char *name, pid_t process)
{
    struct id_list threads = {0};

    if (tree->unified)
        id_list_add(&threads, process);
    else
        procfs_list_ids(&threads, "/proc/%d/task", process);
    for (size_t i = 0; i < threads.count; i++)
        tuning_attach("cpuset", name, threads.ids[i]);
    free(threads.ids);
}

static bool make_group(struct pass *pass, const struct tree *tree, const char *name)
{
    char nodes[256];

    return (!tree->unified || enable_below(pass, tree->root)) &&
           ledger_record(&pass->ledger, CHANGE_GROUP, name, "") && tuning_create("cpuset", name) &&
           (tree->unified || (tuning_get("cpuset", "/", "cpuset.mems", nodes, sizeof(nodes)) &&
                              tuning_set("cpuset", name, "cpuset.mems", nodes))) &&
           tuning_set("cpuset", name, "cpuset.cpus", cpus_format(&pass->plan->system).text);
}

static void gather_root(struct pass *pass, const struct tree *tree)
{
    char host[HOST_NAME_MAX + 1] = "", name[sizeof(host) + 32];
    struct id_list inside = {0}, outside = {0};

    gethostname(host, sizeof(host) - 1);
    snprintf(name, sizeof(name), "cosched-system-%s", host);

    /* A slurmd that was restarted meanwhile is born there. */
    procfs_read_ids(&inside, "%s/%s/cgroup.procs", tree->root, name);
    for (size_t i = 0; i < inside.count; i++)
        if (threads_are_slurms(inside.ids[i]))
            attach(tree, "/", inside.ids[i]);

    if (make_group(pass, tree, name))
        procfs_read_ids(&outside, "%s/cgroup.procs", tree->root);
    for (size_t i = 0; i < outside.count; i++) {
        pid_t pid = outside.ids[i];
        if (!task_is_kernel_thread(pid) && threads_exposed(pass, pid) && !threads_are_slurms(pid))
            attach(tree, name, pid);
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

/* Its members may fork while they are being moved. */
static void dissolve(const struct tree *tree, const char *name)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%s/%s", tree->root, name);
    for (int sweep = 0; sweep < MAX_SWEEPS && access(folder, F_OK) == 0; sweep++) {
        struct id_list inside = {0};
        procfs_read_ids(&inside, "%s/cgroup.procs", folder);
        for (size_t i = 0; i < inside.count; i++)
            attach(tree, "/", inside.ids[i]);
        free(inside.ids);
        if (rmdir(folder) < 0)
            usleep(10000);
    }
}

void cpusets_undo(const struct ledger_entry *entry)
{
    cpu_set_t online = procfs_online_cpus();
    struct tree tree;

    if (entry->change == CHANGE_CONTROLLER) {
        procfs_write("-cpuset", "%s/cgroup.subtree_control", entry->object);
    } else if (entry->change == CHANGE_GROUP && find_tree(&tree)) {
        dissolve(&tree, entry->object);
    } else if (entry->change == CHANGE_CPUSET) {
        /* Most kernels refuse to empty the list of a cpuset that has tasks. */
        if (!*entry->original)
            tuning_set("cpuset", entry->object, "cpuset.cpus", cpus_format(&online).text);
        tuning_set("cpuset", entry->object, "cpuset.cpus",
                   *entry->original ? entry->original : "\n");
    }
}
