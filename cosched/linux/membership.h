/* Which threads belong to a step, by the kernel's word. */
#pragma once

#include "cosched/linux/cgroups.h"

struct membership {
    enum {
        MEMBERSHIP_DESCENT,
        MEMBERSHIP_CGROUP_V1,
        MEMBERSHIP_CGROUP_V2
    } kind;
    pid_t injector; /* of noise, or 0; no member, though it may be listed */
    pid_t stepd;
    char folder[CGROUP_PATH_SIZE];
};

/* `cgroups` is the /proc/PID/cgroup of one of the step's tasks. */
struct membership membership_discover(const char *cgroups, pid_t stepd);

/*
 * Replaces the list with the step's threads, sorted. Where Slurm keeps no cgroup, those are the
 * threads of the processes in the list and of their descendants.
 */
void membership_list(const struct membership *membership, struct id_list *list);

/* Whether Slurm has suspended the step, of which `tid` is a thread. */
bool membership_is_suspended(const struct membership *membership, pid_t tid);

/* Those of slurmstepd are the tasks, for the list to start from. */
void membership_add_children(pid_t pid, struct id_list *list);

/* In a step's cgroup or, where Slurm keeps none, below a slurmstepd. True when in doubt. */
bool membership_of_any_job(pid_t pid);

/*
 * The slurmstepd that a task descends from: 0 for none, and -1 when in doubt. This is fit for the
 * favored span. On older kernels, reading a task's cgroup takes a lock whose holder the job may be
 * keeping from its CPU.
 */
pid_t membership_find_stepd(pid_t pid);

/* The job that a slurmstepd serves, or 0. */
uint32_t membership_job(pid_t stepd);
