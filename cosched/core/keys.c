#include "cosched/core/keys.h"

#include "cosched/core/cpus.h"
#include "cosched/core/list.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool store_text(const struct key *key, const char *value, void *field)
{
    memset(field, 0, key->size);
    return (size_t)snprintf(field, key->size, "%s", value) < key->size;
}

static bool store_keyword(const struct key *key, const char *value, void *field)
{
    char choice[LIST_ITEM_SIZE];

    for (const char *list = key->choices; list_next(&list, choice);)
        if (!strcasecmp(value, choice))
            return store_text(key, choice, field);
    return false;
}

/* These reach ptp4l's command line, where a leading '-' would be an option. */
static bool store_name(const struct key *key, const char *value, void *field)
{
    for (const char *c = value; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == value || !strchr("_.-", *c)))
            return false;
    return store_text(key, value, field);
}

/* DNS tools print a dot at the end, which no host has in its own name. */
static bool store_host(const struct key *key, const char *value, void *field)
{
    if (!store_name(key, value, field))
        return false;
    char *dot = strrchr(field, '.');
    if (dot && !dot[1])
        *dot = '\0';
    return true;
}

static bool store_path(const struct key *key, const char *value, void *field)
{
    return *value == '/' && store_text(key, value, field);
}

/* Whoever writes one of these signs expects it to stand for something, or to separate. */
static bool store_records(const struct key *key, const char *value, void *field)
{
    char *path = field;

    if (!strcasecmp(value, "no"))
        return store_text(key, "", field);
    if (strpbrk(value, "%$,;") || !store_path(key, value, field))
        return false;
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    return true;
}

static bool append_patterns(const struct key *key, const char *value, void *field)
{
    char *list = field;
    size_t used = strlen(list);

    for (const char *c = value; *c; c++)
        if (!isascii(*c) || strchr("=;", *c))
            return false;
    return (size_t)snprintf(list + used, key->size - used, "%s%s", used ? "," : "", value) <
           key->size - used;
}

/* Each entry adds to the list, which starts with the time daemons and needs them only once. */
static bool store_protect(const struct key *key, const char *value, void *field)
{
    char *copy = strdup(value);
    bool stored = copy;

    for (char *rest = copy, *name; stored && (name = strsep(&rest, ","));)
        stored = (list_has(TIME_DAEMONS, name) && list_has(field, name)) ||
                 append_patterns(key, name, field);
    free(copy);
    return stored;
}

static bool store_patterns(const struct key *key, const char *value, void *field)
{
    memset(field, 0, key->size); /* from DEFAULT */
    return append_patterns(key, value, field);
}

static bool store_list(const struct key *key, const char *value, void *field)
{
    (void)key;
    free(*(char **)field); /* from DEFAULT */
    *(char **)field = NULL;
    return !strchr(value, '=') && (*(char **)field = strdup(value));
}

/* A range that matched nothing would leave a class open. The older keys can only warn of it. */
static bool store_names(const struct key *key, const char *value, void *field)
{
    return !list_has_pattern(value) && store_list(key, value, field);
}

static bool store_domain(const struct key *key, const char *value, void *field)
{
    (void)key;
    return integer_parse(value, 0, 127, field);
}

static bool store_clock_error(const struct key *key, const char *value, void *field)
{
    int64_t *ns = field;
    (void)key;
    return duration_parse(value, 0, ns) && *ns >= NS_PER_US && *ns <= NS_PER_S;
}

static bool store_starvation_limit(const struct key *key, const char *value, void *field)
{
    int64_t *ns = field;
    (void)key;
    *ns = 0;
    return !strcasecmp(value, "off") ||
           (duration_parse(value, NS_PER_S, ns) && *ns >= NS_PER_S && *ns <= 3600 * NS_PER_S);
}

static bool store_switch(const struct key *key, const char *value, void *field)
{
    (void)key;
    *(bool *)field = !strcasecmp(value, "yes");
    return *(bool *)field || !strcasecmp(value, "no");
}

static bool store_window(const struct key *key, const char *value, void *field)
{
    (void)key;
    *(bool *)field = !strcasecmp(value, "elastic");
    return *(bool *)field || !strcasecmp(value, "fixed");
}

static bool store_log_level(const struct key *key, const char *value, void *field)
{
    (void)key;
    *(bool *)field = !strcasecmp(value, "debug");
    return *(bool *)field || !strcasecmp(value, "info");
}

static bool store_level(const struct key *key, const char *value, void *field)
{
    (void)key;
    return level_parse(value, field);
}

static bool store_favored(const struct key *key, const char *value, void *field)
{
    *(struct level *)field = (struct level){LEVEL_OWN, 0};
    return !strcasecmp(value, "none") || store_level(key, value, field);
}

static bool store_period(const struct key *key, const char *value, void *field)
{
    (void)key;
    return duration_parse(value, NS_PER_S, field) && schedule_period_valid(*(int64_t *)field);
}

static bool store_duty(const struct key *key, const char *value, void *field)
{
    int64_t *duty = field;
    (void)key;
    return percent_parse(value, duty) && *duty >= 100 && (*duty <= 9990 || *duty == 10000);
}

static bool store_share(const struct key *key, const char *value, void *field)
{
    (void)key;
    return percent_parse(value, field) && *(int64_t *)field <= 10000;
}

static bool store_system_cpus(const struct key *key, const char *value, void *field)
{
    cpu_set_t cpus = {0};

    return store_keyword(key, value, field) ||
           (cpus_add_list(&cpus, value) && store_text(key, value, field));
}

/* The index of the word that the text starts with, up to a comma, or -1. */
static int find_word(const char *text, const char *const *words, int count)
{
    size_t length = strcspn(text, ",");

    for (int i = 0; i < count; i++)
        if (strlen(words[i]) == length && !strncasecmp(text, words[i], length))
            return i;
    return -1;
}

static bool store_balance(const struct key *key, const char *value, void *field)
{
    int index = find_word(value, balance_names, BALANCE_KINDS);

    (void)key;
    if (index < 0 || strchr(value, ','))
        return false;
    *(enum balance *)field = index;
    return true;
}

static bool store_measures(const struct key *key, const char *value, void *field)
{
    unsigned *measures = field;
    bool all, is_switch = store_switch(key, value, &all);

    *measures = all ? ALL_MEASURES : 0;
    for (const char *word = value; !is_switch && word; word = strchr(word, ',')) {
        word += word != value;
        int index = find_word(word, measure_names, MEASURE_KINDS);
        if (index < 0)
            return false;
        *measures |= 1U << index;
    }
    return true;
}

#define FIELD(type, field) .offset = offsetof(type, field), .size = sizeof(((type *)0)->field)
#define NODE(field) FIELD(struct node_policy, field)
#define CLASS(field) .of_class = true, FIELD(struct policy_class, field)
#define ACTS(unless) .acts = true, .inert = unless
#define LEVELS "fifo:N or rr:N (1 to 40), nice:N (-20 to 19) or idle"
#define NAMES(what) "ALL, or " what ", each in full and separated by commas"
#define USERS NAMES("user names or ids")
#define GROUPS NAMES("group names or ids")
#define ACCOUNTS NAMES("Slurm accounts")
#define PARTITIONS NAMES("Slurm partitions")
#define QOS NAMES("QOS names")
#define SOCKET "an absolute path of up to 107 characters"

const struct key policy_keys[] = {
    {"Enabled", NODE(enabled), .store = store_switch, .fallback = "yes", .expected = "yes or no"},
    {"ClockSource", NODE(clock_source), .store = store_keyword, .fallback = "auto",
     .choices = "auto,ptp,chrony,kernel,none", .expected = "auto, ptp, chrony, kernel or none"},
    {"PtpInterface", NODE(ptp_interface), .store = store_name,
     .expected = "the name of a network interface, such as eth0"},
    {"PtpMaster", NODE(ptp_master), .store = store_host, .expected = "one host name"},
    {"PtpSocket", NODE(ptp_socket), .store = store_path, .expected = SOCKET},
    {"PtpDomain", NODE(ptp_domain), .store = store_domain, .fallback = "0",
     .expected = "a number from 0 to 127"},
    {"ChronySocket", NODE(chrony_socket), .store = store_path, .expected = SOCKET},
    {"MaxClockError", NODE(max_clock_error_ns), .store = store_clock_error, .fallback = "1ms",
     .expected = "a time with its unit, from 1us to 1s"},
    {"KernelGuard", NODE(kernel_guard), .store = store_keyword, .fallback = "avoid",
     .choices = "avoid,shrink,lift,ignore", .expected = "avoid, shrink, lift or ignore"},
    {"Protect", NODE(protect), .store = store_protect, .fallback = TIME_DAEMONS,
     .expected = "ASCII names separated by commas, up to 1023 characters in all"},
    {"StarvationLimit", NODE(starvation_limit_ns), .store = store_starvation_limit,
     .fallback = "10s", .expected = "a time from 1s to 3600s, or off"},
    {"SystemCpus", NODE(system_cpus), .store = store_system_cpus, .fallback = "specialized",
     .choices = "specialized,siblings",
     .expected = "specialized, siblings, or CPUs such as 0-1,48"},
    {"LogLevel", NODE(logs_decisions), .store = store_log_level, .fallback = "info",
     .expected = "info or debug"},

    {"ClassName", CLASS(class.name), .store = store_text,
     .expected = "up to 31 letters, digits, '_', '.' and '-'"},
    {"Favored", CLASS(class.favored), .store = store_favored, .fallback = "fifo:10",
     .expected = LEVELS ", or none"},
    {"Unfavored", CLASS(class.unfavored), ACTS(NULL), .store = store_level, .fallback = "idle",
     .expected = LEVELS},
    {"Period", CLASS(period_ns), ACTS(NULL), .store = store_period, .fallback = "1s",
     .expected = "whole seconds up to 60s, or a time that divides one second, down to 10ms"},
    {"Duty", CLASS(duty), ACTS("100"), .store = store_duty, .fallback = "90",
     .expected = "a percentage from 1 to 99.9, or 100"},
    {"Window", CLASS(class.elastic), ACTS(NULL), .store = store_window, .fallback = "elastic",
     .expected = "fixed or elastic"},
    {"Rescue", CLASS(class.rescue), ACTS("no"), .store = store_switch, .fallback = "yes",
     .expected = "yes or no"},
    {"Defer", CLASS(class.defer), ACTS(NULL), .store = store_patterns,
     .expected = "ASCII names of threads separated by commas, up to 255 characters in all"},
    {"Pin", CLASS(class.pin), ACTS("no"), .store = store_switch, .fallback = "no",
     .expected = "yes or no"},
    {"Isolate", CLASS(class.measures), ACTS("no"), .store = store_measures, .fallback = "no",
     .expected = "yes, no, or some of daemons,interrupts,workqueues,block"},
    {"Balance", CLASS(class.balance), ACTS("no"), .store = store_balance, .fallback = "no",
     .expected = "no, uniform or adaptive"},
    {"Exclusive", CLASS(exclusive), .store = store_switch, .fallback = "no",
     .expected = "yes or no"},
    {"TrialShare", CLASS(trial_share), ACTS("0"), .store = store_share, .fallback = "0",
     .expected = "a percentage from 0 to 100"},
    {"Records", CLASS(class.records), .store = store_records, .fallback = "no",
     .expected = "no, or one folder's absolute path of up to 255 characters, with none of %$,;"},
    {"AllowNoise", CLASS(class.allows_noise), ACTS("no"), .store = store_switch, .fallback = "no",
     .expected = "yes or no"},
    {"AllowUsers", CLASS(lists[ALLOW_USERS]), .store = store_list, .expected = USERS},
    {"DenyUsers", CLASS(lists[DENY_USERS]), .store = store_names, .expected = USERS},
    {"AllowGroups", CLASS(lists[ALLOW_GROUPS]), .store = store_list, .expected = GROUPS},
    {"DenyGroups", CLASS(lists[DENY_GROUPS]), .store = store_names, .expected = GROUPS},
    {"AllowAccounts", CLASS(lists[ALLOW_ACCOUNTS]), .store = store_list, .expected = ACCOUNTS},
    {"DenyAccounts", CLASS(lists[DENY_ACCOUNTS]), .store = store_names, .expected = ACCOUNTS},
    {"AllowPartitions", CLASS(lists[ALLOW_PARTITIONS]), .store = store_list,
     .expected = PARTITIONS},
    {"DenyPartitions", CLASS(lists[DENY_PARTITIONS]), .store = store_names, .expected = PARTITIONS},
    {"AllowQos", CLASS(lists[ALLOW_QOS]), .store = store_names, .expected = QOS},
    {"DenyQos", CLASS(lists[DENY_QOS]), .store = store_names, .expected = QOS},
    {"DefaultFor", CLASS(lists[DEFAULT_FOR]), .store = store_list, .expected = PARTITIONS},
    {0},
};

/* A near miss, or a part of the name. Words that are further off mean something else. */
static bool may_be_meant(const char *typed, const struct suggestion *suggestion)
{
    static const char *const slurms[] = {"AllowNodes", "AllocNodes", "Prolog", "Project"};

    for (size_t i = 0; i < sizeof(slurms) / sizeof(*slurms); i++)
        if (!strcasecmp(typed, slurms[i]))
            return false;
    return !strncasecmp(typed, suggestion->best, strlen(typed)) ||
           (suggestion->distance <= 1 + (strlen(typed) > 6) &&
            tolower((unsigned char)*typed) == tolower((unsigned char)*suggestion->best) &&
            strncasecmp(typed, "Min", strlen("Min")) != 0);
}

const struct key *key_find(const char *name, struct problem *problem)
{
    struct suggestion suggestion = {.word = name};

    for (const struct key *key = policy_keys; key->name; key++) {
        if (!strcasecmp(name, key->name))
            return key;
        suggestion_offer(&suggestion, key->name);
    }
    if (suggestion.best && may_be_meant(name, &suggestion))
        problem_set(problem, "unknown key '%.64s'; did you mean %s?", name, suggestion.best);
    else
        problem_set(problem, "unknown key '%.64s'; remove it, or start a comment with #", name);
    return NULL;
}

bool key_store(const struct key *key, const char *value, void *record, struct problem *problem)
{
    return key->store(key, value, (char *)record + key->offset) ||
           problem_set(problem, "%s=%.64s is not valid; write %s", key->name, value, key->expected);
}

void keys_store_defaults(bool of_class, void *record)
{
    for (const struct key *key = policy_keys; key->name; key++)
        if (key->of_class == of_class && key->fallback)
            key->store(key, key->fallback, (char *)record + key->offset);
}

bool key_asks_to_act(const struct key *key, const struct policy_class *class)
{
    struct policy_class inert = {0};

    if (!key->inert)
        return key->acts;
    key->store(key, key->inert, (char *)&inert + key->offset);
    return memcmp((char *)&inert + key->offset, (const char *)class + key->offset, key->size) != 0;
}

const char *key_of_list(enum list list)
{
    const struct key *key = policy_keys;

    while (!key->of_class ||
           key->offset != offsetof(struct policy_class, lists) + list * sizeof(char *))
        key++;
    return key->name;
}

const char *const list_phrases[LISTS] = {
    "open to the users",      "closed to the users",          "open to the groups",
    "closed to the groups",   "only for the accounts",        "not for the accounts",
    "only in the partitions", "not in the partitions",        "only with the QOS",
    "not with the QOS",       "the default in the partitions"};
