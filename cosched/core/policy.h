/* The policy: what cosched.conf says, once all of it has proved valid. */
#pragma once

#include "cosched/core/class.h"

#define POLICY_MAX_CLASSES 256

/* The global keys. Holds no pointers, and strings are padded with zeros. */
struct node_policy {
    bool enabled;
    char clock_source[8];
    char ptp_interface[16];
    char ptp_master[256];
    char ptp_socket[108];
    char chrony_socket[108];
    int64_t ptp_domain;
    int64_t max_clock_error_ns;
    char kernel_guard[8];
    char protect[1024];          /* patterns, separated by commas */
    int64_t starvation_limit_ns; /* 0 for off */
    char system_cpus[256];       /* a list, "siblings" or "specialized" */
};

struct policy_class {
    struct job_class class;
    int64_t period_ns;
    int64_t duty; /* as written, in hundredths of a percent */
    bool exclusive;
    char *allow_users;  /* names and ids, separated by commas, or NULL */
    char *allow_groups; /* likewise */
    char *allow_accounts;
    char *allow_partitions;
    char *default_for; /* partitions */
    char *place;       /* FILE:LINE */
};

struct policy {
    struct node_policy node;
    size_t class_count;
    struct policy_class classes[POLICY_MAX_CLASSES];
};

/* Both return NULL with a problem that names file, line and remedy. */
struct policy *policy_load(const char *path, bool require_trust, struct problem *problem);
struct policy *policy_parse(const char *path, const char *text, size_t size,
                            struct problem *problem);
void policy_free(struct policy *policy);

/* Whatever the case. Returns NULL with a problem that suggests what was meant. */
const struct policy_class *policy_find(const struct policy *policy, const char *name,
                                       struct problem *problem);

/* The duty that the class really has, in hundredths of a percent. */
int64_t policy_class_duty(const struct policy_class *class);

/* False, with the refusal, under Enabled=no. */
bool policy_enabled(const struct policy *policy, struct problem *problem);

/* The class of jobs in that partition which name none, or NULL. */
const struct policy_class *policy_default(const struct policy *policy, const char *partition);

/* Such as "fifo:10 for 90% of every 1s, else idle". */
struct class_text policy_class_format(const struct policy_class *entry);

/* What any of the classes isolates. */
unsigned policy_measures(const struct policy *policy);
