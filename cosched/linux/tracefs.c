#include "cosched/linux/tracefs.h"

#include "cosched/linux/procfs.h"

#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing"
#define IN_DEBUGFS "/sys/kernel/debug/tracing" /* on older systems */

const char *tracefs_find(struct problem *problem)
{
    if (access(TRACEFS "/events", R_OK) == 0)
        return TRACEFS "/events";
    if (access(IN_DEBUGFS "/events", R_OK) == 0)
        return IN_DEBUGFS "/events";
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
        mount("tracefs", TRACEFS, "tracefs", 0, NULL) == 0)
        return TRACEFS "/events";
    problem_set(problem, "cannot read " TRACEFS ": %m");
    return NULL;
}

int tracefs_id(const char *format)
{
    int64_t id = procfs_field(format, "\nID:");

    return id < 0 ? 0 : (int)id;
}

int tracefs_offset(const char *format, const char *field)
{
    const char *line = strstr(format, field);

    return line ? (int)procfs_field(line, "offset:") : 0;
}
