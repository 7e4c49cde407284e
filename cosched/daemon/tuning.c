#include "cosched/daemon/tuning.h"

#include "config.h"

#if HAVE_LIBCGROUP
#include <libcgroup.h>

static bool library_ready(void)
{
    static bool ready;

    ready = ready || cgroup_init() == 0;
    return ready;
}

/* With one setting, unless `file` is NULL. Returns NULL on failure. */
static struct cgroup *describe(const char *controller, const char *name, const char *file,
                               const char *value)
{
    struct cgroup *group = library_ready() ? cgroup_new_cgroup(name) : NULL;
    struct cgroup_controller *part = group ? cgroup_add_controller(group, controller) : NULL;

    if (group && (!part || (file && cgroup_add_value_string(part, file, value) != 0)))
        cgroup_free(&group);
    return group;
}

static bool dispose(struct cgroup *group, int error)
{
    cgroup_free(&group);
    return error == 0;
}

bool tuning_get(const char *controller, const char *name, const char *file, char *value,
                size_t size)
{
    void *handle = NULL;

    /* Before release 3 it takes the name of the file as writable, but leaves it alone. */
    bool done = library_ready() && cgroup_read_value_begin(controller, name, (char *)file, &handle,
                                                           value, (int)size - 1) == 0;
    if (handle)
        cgroup_read_value_end(&handle);
    return done;
}

bool tuning_set(const char *controller, const char *name, const char *file, const char *value)
{
    struct cgroup *group = describe(controller, name, file, value);

    return group && dispose(group, cgroup_modify_cgroup(group));
}

bool tuning_create(const char *controller, const char *name)
{
    struct cgroup *group = describe(controller, name, NULL, NULL);

    return group && dispose(group, cgroup_create_cgroup(group, 1));
}

bool tuning_attach(const char *controller, const char *name, pid_t tid)
{
    struct cgroup *group = describe(controller, name, NULL, NULL);

    return group && dispose(group, cgroup_attach_task_pid(group, tid));
}

#else
#pragma GCC diagnostic ignored "-Wunused-parameter"

bool tuning_get(const char *controller, const char *name, const char *file, char *value,
                size_t size)
{
    return false;
}

bool tuning_set(const char *controller, const char *name, const char *file, const char *value)
{
    return false;
}

bool tuning_create(const char *controller, const char *name)
{
    return false;
}

bool tuning_attach(const char *controller, const char *name, pid_t tid)
{
    return false;
}
#endif
