/* The one table of the policy's keys: their names, defaults and ranges, and where they go. */
#pragma once

#include "cosched/core/class.h"

/* Protect always holds these: a node whose time daemon starves loses the clock that it flips by. */
#define TIME_DAEMONS                                                                               \
    "chronyd,ntpd,ntp-daemon,systemd-timesyncd,gpsd,ptp4l,phc2sys,ts2phc,"                         \
    "timemaster,ptpd,ptpd2,sfptpd"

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
    char protect[sizeof(TIME_DAEMONS) + 1024]; /* patterns, separated by commas */
    int64_t starvation_limit_ns;               /* 0 for off */
    char system_cpus[256];                     /* a list, "siblings" or "specialized" */
    bool logs_decisions;                       /* LogLevel=debug */
};

/* A class's lists of names, separated by commas. Each Deny follows its Allow. */
enum list {
    ALLOW_USERS, /* ids too, as for groups */
    DENY_USERS,
    ALLOW_GROUPS,
    DENY_GROUPS,
    ALLOW_ACCOUNTS,
    DENY_ACCOUNTS,
    ALLOW_PARTITIONS,
    DENY_PARTITIONS,
    ALLOW_QOS,
    DENY_QOS,
    DEFAULT_FOR, /* partitions */
    LISTS
};

struct policy_class {
    struct job_class class;
    int64_t period_ns;
    int64_t duty;        /* as written, in hundredths of a percent */
    int64_t trial_share; /* likewise */
    bool exclusive;
    char *lists[LISTS]; /* NULL where the key is not set */
    char *place;        /* FILE:LINE */
};

struct key {
    const char *name;
    bool of_class;        /* stored in a policy_class, else in the node_policy */
    bool acts;            /* it changes a step or its node, which Favored=none never does */
    const char *fallback; /* the default, or NULL */
    const char *expected; /* completes "write ..." */
    bool (*store)(const struct key *key, const char *value, void *field);
    size_t offset;
    size_t size;
    const char *choices; /* for a keyword: separated by commas */
    const char *inert;   /* the value with which a key that acts asks for nothing, or NULL */
};

/* Ends with a NULL name, and has fewer than 64 entries. */
extern const struct key policy_keys[];

const struct key *key_find(const char *name, struct problem *problem);

/* `record` is a policy_class or a node_policy, as the key says. */
bool key_store(const struct key *key, const char *value, void *record, struct problem *problem);
void keys_store_defaults(bool of_class, void *record);

/* Whether the value that the class has for the key asks for more than to be watched. */
bool key_asks_to_act(const struct key *key, const struct policy_class *class);

/* The name of the key that sets the list. */
const char *key_of_list(enum list list);

/* What comes before each list where a class is described, as in "only for the accounts". */
extern const char *const list_phrases[LISTS];
