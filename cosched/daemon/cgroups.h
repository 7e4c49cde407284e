/* Finding cgroups. Paths come from /proc/PID/cgroup, since Slurm's releases name them differently.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

#define CGROUP_PATH_SIZE 512

/*
 * The folder of the cgroup that `membership`, a /proc/PID/cgroup, gives for a version 1 controller,
 * or for the unified hierarchy if `controller` is "". Returns the length of the mount point, where
 * the cgroup's own name starts, or 0 if there is no such cgroup.
 */
int cgroups_locate(const char *membership, const char *controller, char folder[CGROUP_PATH_SIZE]);

/* Cuts the path after the folder of its Slurm step. False if it lies in none. */
bool cgroups_cut_at_step(char *path);

/* Adds the CPUs of the step's cpuset, if it has one of its own. */
void cgroups_add_step_cpus(const char *membership, cpu_set_t *cpus);

/* Moves this process out of whatever cgroups it inherited. */
void cgroups_leave(void);
