#include "cosched/linux/throttle.h"

#include "cosched/linux/cgroups.h"
#include "cosched/linux/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

struct path {
    char text[96];
};

static struct path path_of(int knob, const char *which)
{
    struct path path;

    if (knob == THROTTLE_SYSCTL)
        snprintf(path.text, sizeof(path.text), "/proc/sys/kernel/sched_rt_%s_us", which);
    else
        snprintf(path.text, sizeof(path.text), THROTTLE_FAIR_SERVERS "/cpu%d/%s", knob, which);
    return path;
}

static bool read_number(int knob, const char *which, int64_t *number)
{
    char text[32] = "";
    bool found = procfs_read(text, sizeof(text), "%s", path_of(knob, which).text);

    *number = strtoll(text, NULL, 10);
    return found;
}

bool throttle_read(int knob, int64_t *runtime, int64_t *period)
{
    return read_number(knob, "runtime", runtime) && read_number(knob, "period", period);
}

bool throttle_write(int knob, int64_t runtime)
{
    char text[32];

    snprintf(text, sizeof(text), "%" PRId64, runtime);
    return procfs_write(text, "%s", path_of(knob, "runtime").text);
}

static bool is_configured(const char *line)
{
    struct utsname system;
    char text[256];
    bool found = false;

    uname(&system);
    FILE *file = fdopen(procfs_open(O_RDONLY, "/boot/config-%s", system.release), "r");
    while (file && !found && fgets(text, sizeof(text), file))
        found = !strcmp(text, line);
    if (file)
        fclose(file);
    return found;
}

/* On version 2 no file of a cgroup shows it. */
bool throttle_has_budgets(void)
{
    char folder[CGROUP_PATH_SIZE], text[4096] = "";

    if (cgroups_root("cpu", folder))
        return cgroups_get(folder, "cpu.rt_runtime_us", text, sizeof(text));
    procfs_read(text, sizeof(text), "/proc/cmdline");
    return !strstr(text, "rt_group_sched=0") && is_configured("CONFIG_RT_GROUP_SCHED=y\n") &&
           (strstr(text, "rt_group_sched=1") ||
            !is_configured("CONFIG_RT_GROUP_SCHED_DEFAULT_DISABLED=y\n"));
}

bool throttle_is_scaled(void)
{
    return (procfs_kernel_is_at_least(6, 12, 0) && !procfs_kernel_is_at_least(6, 12, 39)) ||
           (procfs_kernel_is_at_least(6, 13, 0) && !procfs_kernel_is_at_least(6, 15, 7));
}

bool throttle_find_knobs(cpu_set_t *fair_servers, bool *sysctl, struct problem *problem)
{
    int64_t runtime, period;

    CPU_ZERO(fair_servers);
    *sysctl = false;
    if (throttle_has_budgets() && throttle_read(THROTTLE_SYSCTL, &runtime, &period) && runtime >= 0)
        return problem_set(problem, "this kernel has a real-time budget for each cgroup, which the "
                                    "sysctl does not raise");
    if (access(THROTTLE_FAIR_SERVERS, R_OK) == 0)
        *fair_servers = procfs_online_cpus();
    else if (procfs_kernel_is_at_least(6, 12, 0))
        return problem_set(problem, "cannot read " THROTTLE_FAIR_SERVERS
                                    " (%m); mount debugfs, which kernel lockdown forbids");
    else
        *sysctl = true;
    return true;
}
