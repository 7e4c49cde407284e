#include "cosched/linux/disclosure.h"

#include "cosched/linux/task.h"

#include <string.h>

/* Without its terminal and its cgroup, all that has logged in counts, but for cron's jobs. */
static bool may_be_in_a_login(const struct lineage *lineage, uid_t login)
{
    int own = lineage->count - 1;

    return lineage_find(lineage, lineage_sshd) < own ||
           lineage_find(lineage, (const char *const[]){"login", NULL}) < own ||
           (login != NO_LOGIN && lineage_find(lineage, lineage_cron) > own);
}

const char *disclose_name(uid_t viewer, pid_t tid, const char *name)
{
    struct lineage lineage;
    char now[128];

    /* A PID namespace hides the kernel's threads, whose names end in a CPU or a device. */
    if (viewer == 0 || (!tid && strchr(name, '/')))
        return name;
    if (!tid || !lineage_read(tid, &lineage))
        return "another process";
    uid_t login = lineage_login(tid);

    /* The name may be old, and the id another's by now. /proc adds to a kernel worker's name. */
    if (!task_read_name(tid, now, sizeof(now)) || strncmp(now, name, strlen(name)) != 0)
        return "another process";
    const struct forebear *own = &lineage.members[lineage.count - 1];
    pid_t stepd = lineage_stepd(&lineage);

    if (own->uid == viewer || own->pid == stepd)
        return name;
    if (stepd)
        return "another job";
    if (lineage_is_users(&lineage, login) || may_be_in_a_login(&lineage, login))
        return "another user";
    return name;
}
