#include "cosched/linux/disclosure.h"

#include "cosched/linux/membership.h"
#include "cosched/linux/task.h"

#include <string.h>

const char *disclose_name(uid_t viewer, pid_t tid, const char *name)
{
    struct task_status status;
    char now[128];

    /* A PID namespace hides the kernel's threads, whose names end in a CPU or a device. */
    if (viewer == 0 || (!tid && strchr(name, '/')))
        return name;
    /* The name may be old, and the id another's by now. /proc adds to a kernel worker's name. */
    if (!tid || !task_read_status(tid, &status) || !task_read_name(tid, now, sizeof(now)) ||
        strncmp(now, name, strlen(name)) != 0)
        return "another process";
    if (status.uid == viewer || task_is_roots(status.process, "slurmstepd"))
        return name;
    if (membership_find_stepd(status.process))
        return "another job";
    return status.uid <= LAST_SYSTEM_UID ? name : "another user";
}
