#include "cosched/core/policy.h"

#include "cosched/core/keys.h"
#include "cosched/core/list.h"
#include "cosched/core/syntax.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct draft {
    struct policy *policy;
    struct policy_class *class; /* the one that this line defines, if any */
    char *places[64];           /* where each key was set; class keys, on this line */
};

static char **place_of(struct draft *draft, const char *name)
{
    struct problem unused;
    return &draft->places[key_find(name, &unused) - policy_keys];
}

static bool start_class(struct draft *draft, const char *name, struct problem *problem)
{
    struct policy *policy = draft->policy;
    const struct policy_class *twin = policy_find(policy, name, problem);

    if (twin)
        return problem_set(problem, "class %s is already defined at %s; rename or remove one", name,
                           twin->place);
    if (!class_name_check(name, problem))
        return false;
    if (policy->class_count == POLICY_MAX_CLASSES)
        return problem_set(problem, "more than %d classes; remove some", POLICY_MAX_CLASSES);

    for (size_t i = 0; policy_keys[i].name; i++) {
        if (policy_keys[i].of_class) {
            free(draft->places[i]);
            draft->places[i] = NULL;
        }
    }
    draft->class = &policy->classes[policy->class_count++];
    keys_store_defaults(true, draft->class);
    return true;
}

static bool take_entry(void *context, const struct syntax_entry *entry, struct problem *problem)
{
    struct draft *draft = context;
    const struct key *key = key_find(entry->key, problem);

    if (!key)
        return false;
    if (entry->starts_line)
        draft->class = NULL;
    if (!strcmp(key->name, "ClassName") && !draft->class &&
        !start_class(draft, entry->value, problem))
        return false;
    if (key->of_class && !draft->class)
        return problem_set(problem,
                           "%s belongs to a class; put it after ClassName= on the same line, or "
                           "end the line before with \\",
                           key->name);
    if (!key->of_class && draft->class)
        return problem_set(problem, "%s holds for all classes; put it on a line of its own",
                           key->name);

    char **place = &draft->places[key - policy_keys];
    if (*place && strcmp(key->name, "Protect") != 0)
        return problem_set(problem, "%s is already set at %s; remove one", key->name, *place);
    if (!*place && asprintf(place, "%s:%d", entry->file, entry->line) < 0) {
        *place = NULL;
        return problem_set(problem, "%m");
    }
    if (draft->class && !draft->class->place && !(draft->class->place = strdup(*place)))
        return problem_set(problem, "%m");
    return key_store(key, entry->value, draft->class ? (void *)draft->class : &draft->policy->node,
                     problem);
}

static bool check_clock(struct draft *draft, struct problem *problem)
{
    struct node_policy *node = &draft->policy->node;
    const char *domain_place = *place_of(draft, "PtpDomain");
    bool ptp_named = *node->ptp_interface || *node->ptp_socket;

    if (*node->ptp_interface && *node->ptp_socket)
        return problem_set(problem,
                           "%s: PtpSocket follows the site's ptp4l and PtpInterface runs our own; "
                           "remove one",
                           *place_of(draft, "PtpSocket"));
    if (*node->ptp_master && !*node->ptp_interface)
        return problem_set(problem, "%s: PtpMaster needs an interface to serve; set PtpInterface",
                           *place_of(draft, "PtpMaster"));
    if (!ptp_named && !strcmp(node->clock_source, "ptp"))
        return problem_set(problem,
                           "%s: ClockSource=ptp needs a ptp4l; set PtpInterface or PtpSocket",
                           *place_of(draft, "ClockSource"));
    if (!ptp_named && domain_place && !strcmp(node->clock_source, "auto"))
        return problem_set(problem, "%s: PtpDomain needs a ptp4l; set PtpInterface or PtpSocket",
                           domain_place);
    return true;
}

static bool finish_class(struct policy_class *entry, bool avoid_guard, struct problem *problem)
{
    struct job_class *class = &entry->class;

    if (entry->duty == 10000 && class->favored.kind != LEVEL_NICE)
        return problem_set(problem,
                           "%s: Duty=100 leaves the system no window; write Favored=nice:N, or a "
                           "lower duty",
                           entry->place);
    if (level_rank(class->favored) <= level_rank(class->unfavored))
        return problem_set(problem, "%s: Favored=%s is not above Unfavored=%s; change either",
                           entry->place, level_format(class->favored).text,
                           level_format(class->unfavored).text);
    if (avoid_guard && level_is_realtime(class->unfavored))
        return problem_set(problem,
                           "%s: Unfavored=%s leaves the system no window; write idle or nice:N, or "
                           "set KernelGuard=ignore",
                           entry->place, level_format(class->unfavored).text);
    class->schedule = schedule_make(entry->period_ns, entry->duty,
                                    avoid_guard && level_is_realtime(class->favored));
    return true;
}

static bool check_defaults(const struct policy *policy, const struct policy_class *entry,
                           struct problem *problem)
{
    char name[LIST_ITEM_SIZE];

    for (const char *list = entry->default_for; list_next(&list, name);) {
        const struct policy_class *first = policy_default(policy, name);
        if (first && first != entry)
            return problem_set(problem, "%s: partition %s already has the default %s; remove one",
                               entry->place, name, first->class.name);
        if (entry->allow_partitions && !list_has(entry->allow_partitions, name))
            return problem_set(problem, "%s: DefaultFor names %s; add that to AllowPartitions",
                               entry->place, name);
    }
    return true;
}

/* Reads the text if there is one, else the file. */
static struct policy *build(const char *path, const char *text, size_t size, bool require_trust,
                            struct problem *problem)
{
    struct policy *policy = calloc(1, sizeof(*policy));
    struct draft draft = {.policy = policy};
    struct syntax_reader reader = {take_entry, &draft, .require_trust = require_trust};

    if (!policy) {
        problem_set(problem, "%s: %m", path);
        return NULL;
    }
    keys_store_defaults(false, &policy->node);
    bool ok = (text ? syntax_read_text(&reader, path, text, size, problem)
                    : syntax_read_file(&reader, path, problem)) &&
              check_clock(&draft, problem);
    for (size_t i = 0; ok && i < policy->class_count; i++)
        ok = finish_class(&policy->classes[i], !strcmp(policy->node.kernel_guard, "avoid"),
                          problem) &&
             check_defaults(policy, &policy->classes[i], problem);

    for (size_t i = 0; policy_keys[i].name; i++)
        free(draft.places[i]);
    if (ok)
        return policy;
    policy_free(policy);
    return NULL;
}

struct policy *policy_load(const char *path, bool require_trust, struct problem *problem)
{
    return build(path, NULL, 0, require_trust, problem);
}

struct policy *policy_parse(const char *path, const char *text, size_t size,
                            struct problem *problem)
{
    return build(path, text, size, true, problem);
}

void policy_free(struct policy *policy)
{
    for (size_t i = 0; policy && i < policy->class_count; i++) {
        free(policy->classes[i].allow_users);
        free(policy->classes[i].allow_groups);
        free(policy->classes[i].allow_accounts);
        free(policy->classes[i].allow_partitions);
        free(policy->classes[i].default_for);
        free(policy->classes[i].place);
    }
    free(policy);
}

const struct policy_class *policy_find(const struct policy *policy, const char *name,
                                       struct problem *problem)
{
    struct suggestion suggestion = {.word = name};

    for (size_t i = 0; i < policy->class_count; i++) {
        if (!strcasecmp(name, policy->classes[i].class.name))
            return &policy->classes[i];
        suggestion_offer(&suggestion, policy->classes[i].class.name);
    }
    if (suggestion.best)
        problem_set(problem, "unknown class '%s' (did you mean %s?)", name, suggestion.best);
    else
        problem_set(problem, "unknown class '%s' (--cosched=help lists the classes)", name);
    return NULL;
}

int64_t policy_class_duty(const struct policy_class *class)
{
    return (class->class.schedule.favored_ns * 10000 + class->period_ns / 2) / class->period_ns;
}

bool policy_enabled(const struct policy *policy, struct problem *problem)
{
    return policy->node.enabled ||
           problem_set(problem, "co-scheduling is switched off in the policy (Enabled=no)");
}

const struct policy_class *policy_default(const struct policy *policy, const char *partition)
{
    for (size_t i = 0; i < policy->class_count; i++)
        if (list_has(policy->classes[i].default_for, partition))
            return &policy->classes[i];
    return NULL;
}

struct class_text policy_class_format(const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;
    struct class_text out;

    if (schedule_flips(&class->schedule))
        snprintf(out.text, sizeof(out.text), "%s for %g%% of every %s, else %s",
                 level_format(class->favored).text, (double)policy_class_duty(entry) / 100,
                 duration_format(entry->period_ns).text, level_format(class->unfavored).text);
    else
        snprintf(out.text, sizeof(out.text), "%s all the time", level_format(class->favored).text);
    return out;
}

unsigned policy_measures(const struct policy *policy)
{
    unsigned measures = 0;

    for (size_t i = 0; i < policy->class_count; i++)
        measures |= policy->classes[i].class.measures;
    return measures;
}
