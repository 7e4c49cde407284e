/* A file of its own, so that only the programs which change a cgroup link libcgroup. */
#include "config.h"
#include "cosched/linux/cgroups.h"

#if HAVE_LIBCGROUP
#include <libcgroup.h>
#include <string.h>

static bool set_through_library(const char *folder, const char *file, const char *value)
{
    static bool ready;
    char controller[32], root[CGROUP_PATH_SIZE];

    snprintf(controller, sizeof(controller), "%.*s", (int)strcspn(file, "."), file);
    int length = cgroups_root(controller, root);
    length = length ? length : cgroups_root("", root);
    ready = ready || cgroup_init() == 0;
    struct cgroup *group = ready && length ? cgroup_new_cgroup(folder + length) : NULL;
    struct cgroup_controller *part = group ? cgroup_add_controller(group, controller) : NULL;
    bool done = part && !cgroup_add_value_string(part, file, value) && !cgroup_modify_cgroup(group);
    if (group)
        cgroup_free(&group);
    return done;
}
#endif

bool cgroups_set(const char *folder, const char *file, const char *value)
{
#if HAVE_LIBCGROUP
    /* It knows only the controllers' files. */
    if (strncmp(file, "cgroup.", strlen("cgroup.")) != 0)
        return set_through_library(folder, file, value);
#endif
    return procfs_write(value, "%s/%s", folder, file);
}
