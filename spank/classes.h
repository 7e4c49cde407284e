/* What slurmstepd needs of the node's policy before it asks the daemon. */
#pragma once

#include "cosched/core/policy.h"

struct classes {
    char general_default[CLASS_NAME_SIZE]; /* see policy_default_without_facts(); or "" */
    bool default_only_watches;
    char names[POLICY_MAX_CLASSES * CLASS_NAME_SIZE]; /* separated by commas */
};

/* Tries only once. NULL if the policy is not valid, or if its file system has not answered. */
const struct classes *classes_read(int patience_ms);
