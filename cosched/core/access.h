/* Who may use a class. These ask the name service, which can block. */
#pragma once

#include "cosched/core/policy.h"

struct identity {
    uint32_t uid;
    const uint32_t *groups;
    size_t group_count;
};

bool access_allowed(const struct policy_class *class, const struct identity *who,
                    struct problem *problem);

/* False, with the first of them, if the class lists users or groups that do not exist. */
bool access_names_exist(const struct policy_class *class, struct problem *problem);

/* By the lists of accounts, partitions and QOS, which a job must pass as well. */
bool access_job_allowed(const struct policy_class *class, const char *account,
                        const char *partition, const char *qos, struct problem *problem);

#define ACCESS_NO_QOS                                                                              \
    "Slurm tells the nodes a job's QOS only from release 26.05, and with accounting"
