/* The policy: what cosched.conf says, once all of it has proved valid. */
#pragma once

#include "cosched/core/keys.h"

#define POLICY_MAX_CLASSES 256

#define POLICY_MAX_REMARKS 32

/* Of something that is valid, and may not be what was meant. */
struct remark {
    bool is_news; /* it only points out what release 1.0.0 read otherwise */
    struct problem what;
};

struct policy {
    struct node_policy node;
    size_t class_count;
    struct policy_class classes[POLICY_MAX_CLASSES];
    size_t remark_count;
    struct remark remarks[POLICY_MAX_REMARKS]; /* those that the reading has brought up */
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

/*
 * The same where no prolog has told the partition. That is the class of DefaultFor=ALL, unless it
 * could act on a job whose partition has another default, or cannot admit a job without the prolog.
 */
const struct policy_class *policy_default_without_facts(const struct policy *policy);

bool policy_class_needs_qos(const struct policy_class *class);

/* Whether a key needs what Slurm tells only the prolog. */
bool policy_class_needs_facts(const struct policy_class *class);

/* Such as "fifo:10 for 90% of every 1s, else idle". */
struct class_text policy_class_format(const struct policy_class *entry);

/* How many of its classes only watch. */
size_t policy_count_watching(const struct policy *policy);

/* What any of the classes isolates. */
unsigned policy_measures(const struct policy *policy);
