/* The one table of the policy's keys: their names, defaults and ranges. */
#pragma once

#include "cosched/core/policy.h"

struct key {
    const char *name;
    bool of_class;        /* stored in a policy_class, else in the node_policy */
    const char *fallback; /* the default, or NULL */
    const char *expected; /* completes "write ..." */
    bool (*store)(const struct key *key, const char *value, void *field);
    size_t offset;
    size_t size;
    const char *choices; /* for a keyword: separated by commas */
};

/* Ends with a NULL name, and has fewer than 64 entries. */
extern const struct key policy_keys[];

const struct key *key_find(const char *name, struct problem *problem);

/* `record` is a policy_class or a node_policy, as the key says. */
bool key_store(const struct key *key, const char *value, void *record, struct problem *problem);
void keys_store_defaults(bool of_class, void *record);
