#include "cosched/core/policy.h"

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

    struct policy_class defaults; /* from ClassName=DEFAULT; with no place if there is none */
    bool has_heirs;               /* a class has followed the last such line */
    struct policy_class alone[POLICY_MAX_CLASSES]; /* each class without those, and without lists */
    const struct key *acting[POLICY_MAX_CLASSES];  /* the first on its own line that asks to act */
};

static struct problem *remark(struct policy *policy, bool is_news)
{
    struct remark *last =
        &policy->remarks[policy->remark_count - (policy->remark_count == POLICY_MAX_REMARKS)];

    policy->remark_count += policy->remark_count < POLICY_MAX_REMARKS;
    last->is_news = is_news;
    return &last->what;
}

static void free_class(struct policy_class *class)
{
    for (int list = 0; list < LISTS; list++)
        free(class->lists[list]);
    free(class->place);
}

static char **place_of(struct draft *draft, const char *name)
{
    struct problem unused;
    return &draft->places[key_find(name, &unused) - policy_keys];
}

static bool add_class(struct draft *draft, struct problem *problem)
{
    struct policy *policy = draft->policy;
    bool copied = true;

    if (policy->class_count == POLICY_MAX_CLASSES)
        return problem_set(problem, "more than %d classes; remove some", POLICY_MAX_CLASSES);
    keys_store_defaults(true, &draft->alone[policy->class_count]);
    draft->class = &policy->classes[policy->class_count++];
    *draft->class = draft->defaults;
    draft->class->place = NULL;
    for (char **list = draft->class->lists; list < draft->class->lists + LISTS; list++)
        copied &= !*list || (*list = strdup(*list));
    return copied || problem_set(problem, "%m");
}

static bool start_class(struct draft *draft, const char *name, struct problem *problem)
{
    const struct policy_class *twin = policy_find(draft->policy, name, problem);

    if (twin)
        return problem_set(problem, "class %s is already defined at %s; rename or remove one", name,
                           twin->place);
    if (!class_name_check(name, problem))
        return false;
    for (size_t i = 0; policy_keys[i].name; i++) {
        if (policy_keys[i].of_class) {
            free(draft->places[i]);
            draft->places[i] = NULL;
        }
    }
    if (!strcasecmp(name, "DEFAULT")) {
        draft->class = &draft->defaults;
        free(draft->defaults.place);
        draft->defaults.place = NULL;
        draft->has_heirs = false;
        return true;
    }
    if (draft->defaults.place && !draft->has_heirs)
        problem_set(remark(draft->policy, true),
                    "%s: ClassName=%s sets the defaults of the classes after it, where release "
                    "1.0.0 made it a class",
                    draft->defaults.place, draft->defaults.class.name);
    draft->has_heirs = true;
    return add_class(draft, problem);
}

static void note_alone(struct draft *draft, const struct key *key, const char *value)
{
    size_t index = draft->policy->class_count - 1;

    if (!draft->class || draft->class == &draft->defaults)
        return;
    if (key->offset < offsetof(struct policy_class, lists))
        key_store(key, value, &draft->alone[index], &(struct problem){""});
    if (!draft->acting[index] && key_asks_to_act(key, &draft->alone[index]))
        draft->acting[index] = key;
}

static void note_miss(void *context, const struct syntax_entry *include)
{
    problem_set(remark(((struct draft *)context)->policy, false),
                "%s:%d: Include %s matches no file", include->file, include->line, include->value);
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
    note_alone(draft, key, entry->value);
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

static bool finish_class(struct policy_class *entry, const char *kernel_guard,
                         struct problem *problem)
{
    bool has_reserve = strcmp(kernel_guard, "ignore") != 0;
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
    if (has_reserve && level_is_realtime(class->unfavored))
        return problem_set(problem,
                           "%s: Unfavored=%s leaves the system no window; write idle or nice:N, or "
                           "set KernelGuard=ignore",
                           entry->place, level_format(class->unfavored).text);
    class->reserves = has_reserve && level_is_realtime(class->favored);
    class->shrinks = class->reserves && strcmp(kernel_guard, "avoid") != 0;
    class->lifts = class->reserves && !strcmp(kernel_guard, "lift");
    class->schedule = schedule_make(entry->period_ns, entry->duty, class->reserves);
    class->elastic &= schedule_flips(&class->schedule);
    return true;
}

/* It drops what DEFAULT has given it for the classes that act. */
static bool finish_watching(struct policy_class *entry, const struct key *acting,
                            struct problem *problem)
{
    struct job_class class = {.schedule = schedule_make(NS_PER_S, 10000, false)};

    if (acting)
        return problem_set(problem,
                           "%s: class %s has Favored=none, so it only watches; remove %s, or give "
                           "Favored a level",
                           entry->place, entry->class.name, acting->name);
    memcpy(class.name, entry->class.name, sizeof(class.name));
    memcpy(class.records, entry->class.records, sizeof(class.records));
    entry->class = class;
    entry->period_ns = class.schedule.period_ns;
    entry->duty = 10000;
    entry->trial_share = 0;
    return true;
}

/* Release 1.0.0 took a class without what DEFAULT gives it, and a file that it took stays valid. */
static bool finish_heir(struct draft *draft, size_t index, struct problem *problem)
{
    struct policy_class *entry = &draft->policy->classes[index], alone = draft->alone[index];
    const char *kernel_guard = draft->policy->node.kernel_guard;
    struct problem with_defaults;

    if (class_only_watches(&entry->class))
        return finish_watching(entry, draft->acting[index], problem);
    if (finish_class(entry, kernel_guard, &with_defaults))
        return true;
    entry->class.favored = alone.class.favored;
    entry->class.unfavored = alone.class.unfavored;
    entry->duty = alone.duty;
    if (!finish_class(entry, kernel_guard, problem))
        return false;
    problem_set(remark(draft->policy, false),
                "%s (class %s takes no level or duty from DEFAULT meanwhile)", with_defaults.text,
                entry->class.name);
    return true;
}

static const struct policy_class *first_default_for(const struct policy *policy, const char *name)
{
    for (const struct policy_class *c = policy->classes; c < policy->classes + policy->class_count;
         c++)
        if (strcasecmp(name, "ALL") != 0 ? list_has(c->lists[DEFAULT_FOR], name)
                                         : list_has_all(c->lists[DEFAULT_FOR]))
            return c;
    return NULL;
}

static bool check_defaults(struct draft *draft, size_t index, struct problem *problem)
{
    struct policy *policy = draft->policy;
    const struct policy_class *entry = &policy->classes[index];
    const char *allowed = entry->lists[ALLOW_PARTITIONS];
    char name[LIST_ITEM_SIZE];

    for (const char *list = entry->lists[DEFAULT_FOR]; list_next(&list, name);) {
        const struct policy_class *first = first_default_for(policy, name);
        bool is_all = !strcasecmp(name, "ALL");
        if (first && first != entry)
            problem_set(problem, "%s: partition %s already has the default %s; remove one",
                        entry->place, name, first->class.name);
        else if (allowed && !is_all && !list_has_all(allowed) && !list_has(allowed, name))
            problem_set(problem, "%s: DefaultFor names %s; add that to AllowPartitions",
                        entry->place, name);
        else
            continue;
        if (!draft->defaults.place && !is_all)
            return false;
        *remark(policy, false) = *problem;
    }
    return true;
}

static bool finish(struct draft *draft, struct problem *problem)
{
    struct policy *policy = draft->policy;

    if (draft->defaults.place && !draft->has_heirs) {
        if (!add_class(draft, problem) || !(draft->class->place = strdup(draft->defaults.place)))
            return false;
        draft->alone[policy->class_count - 1] = *draft->class;
        problem_set(remark(policy, true),
                    "%s: no class follows ClassName=%s, so it is a class itself; rename it before "
                    "you add one",
                    draft->defaults.place, draft->defaults.class.name);
    }
    for (size_t i = 0; i < policy->class_count; i++)
        if (!finish_heir(draft, i, problem) || !check_defaults(draft, i, problem))
            return false;
    return true;
}

/* Reads the text if there is one, else the file. */
static struct policy *build(const char *path, const char *text, size_t size, bool require_trust,
                            struct problem *problem)
{
    struct policy *policy = calloc(1, sizeof(*policy));
    struct draft *draft = calloc(1, sizeof(*draft));
    struct syntax_reader reader = {take_entry, note_miss, draft, .require_trust = require_trust};

    if (!policy || !draft) {
        problem_set(problem, "%s: %m", path);
        free(policy);
        free(draft);
        return NULL;
    }
    draft->policy = policy;
    keys_store_defaults(false, &policy->node);
    keys_store_defaults(true, &draft->defaults);
    bool ok = (text ? syntax_read_text(&reader, path, text, size, problem)
                    : syntax_read_file(&reader, path, problem)) &&
              check_clock(draft, problem) && finish(draft, problem);

    for (size_t i = 0; policy_keys[i].name; i++)
        free(draft->places[i]);
    free_class(&draft->defaults);
    free(draft);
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
    for (size_t i = 0; policy && i < policy->class_count; i++)
        free_class(&policy->classes[i]);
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

static bool has_other_defaults(const struct policy *policy, const struct policy_class *general)
{
    char name[LIST_ITEM_SIZE];

    for (const struct policy_class *c = policy->classes; c < policy->classes + policy->class_count;
         c++)
        for (const char *list = c->lists[DEFAULT_FOR]; list_next(&list, name);)
            if (c != general && strcasecmp(name, "ALL") != 0)
                return true;
    return false;
}

const struct policy_class *policy_default(const struct policy *policy, const char *partition)
{
    const struct policy_class *named = first_default_for(policy, partition);

    return named ? named : first_default_for(policy, "ALL");
}

const struct policy_class *policy_default_without_facts(const struct policy *policy)
{
    const struct policy_class *general = first_default_for(policy, "ALL");

    if (!general || policy_class_needs_facts(general))
        return NULL;
    return class_only_watches(&general->class) || !has_other_defaults(policy, general) ? general
                                                                                       : NULL;
}

bool policy_class_needs_qos(const struct policy_class *class)
{
    return class->lists[DENY_QOS] ||
           (class->lists[ALLOW_QOS] && !list_has_all(class->lists[ALLOW_QOS]));
}

bool policy_class_needs_facts(const struct policy_class *class)
{
    for (int list = ALLOW_ACCOUNTS; list < DEFAULT_FOR; list++)
        if (class->lists[list] && !list_has_all(class->lists[list]))
            return true;
    return false;
}

struct class_text policy_class_format(const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;
    struct class_text out;

    if (class_only_watches(class))
        snprintf(out.text, sizeof(out.text), "only watches, and changes no priority");
    else if (schedule_flips(&class->schedule))
        snprintf(out.text, sizeof(out.text), "%s for %g%% of every %s, else %s",
                 level_format(class->favored).text, (double)policy_class_duty(entry) / 100,
                 duration_format(entry->period_ns).text, level_format(class->unfavored).text);
    else
        snprintf(out.text, sizeof(out.text), "%s all the time", level_format(class->favored).text);
    return out;
}

size_t policy_count_watching(const struct policy *policy)
{
    size_t count = 0;

    for (size_t i = 0; i < policy->class_count; i++)
        count += class_only_watches(&policy->classes[i].class);
    return count;
}

unsigned policy_measures(const struct policy *policy)
{
    unsigned measures = 0;

    for (size_t i = 0; i < policy->class_count; i++)
        measures |= policy->classes[i].class.measures;
    return measures;
}
