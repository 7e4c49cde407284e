/*
 * Deciding whether a step may use a class. The policy's file system and the name service can hang,
 * so each decision is made in a process of its own, with a deadline.
 */
#pragma once

#include "cosched/core/placement.h"
#include "cosched/core/policy.h"
#include "cosched/daemon/journal.h"

/* All that the daemon needs to know of a step that may join. */
struct admission {
    uint32_t job_id;
    uint32_t step_id;
    uint32_t uid;
    uint32_t flags;        /* WIRE_STRICT and so on */
    uint32_t task_width;   /* CPUs for each task */
    cpu_set_t task_cpus;   /* that the tasks start with */
    cpu_set_t cpus;        /* and the rest of the step's cpuset */
    cpu_set_t system_cpus; /* if the class isolates, and they are known without the tasks' places */
    struct topology topology; /* if the class needs it */
    struct job_class class;
    struct membership membership;
    struct cpu_cgroup cpu_cgroup;
    struct node_policy policy;
    struct wire_tally tally; /* so far */
};

/* Reads the request on `fd`. Returns false once the plugin has its refusal. May end the process. */
bool admission_decide(int fd, const char *policy_path, struct admission *admission);

/* Tells the plugin, and the log. */
void admission_refuse(int fd, uint32_t job_id, enum wire_blame blame, const char *cause);
