/* What a valid policy has that may not be meant. */
#include "cosched/cli/cli.h"
#include "cosched/core/access.h"
#include "cosched/core/list.h"
#include "cosched/core/slurm_conf.h"

#include <regex.h>
#include <stdarg.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void warn(json_t *warnings, const char *format, ...)
{
    struct problem problem;
    va_list arguments;

    va_start(arguments, format);
    problem_vset(&problem, format, arguments);
    va_end(arguments);
    json_array_append_new(warnings, json_text(problem.text));
}

static bool matches(const char *text, const char *expression)
{
    regex_t compiled;

    if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB))
        return false;
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static void review_node(const struct node_policy *node, json_t *warnings)
{
    if ((*node->ptp_interface || *node->ptp_socket) && strcmp(node->clock_source, "auto") != 0 &&
        strcmp(node->clock_source, "ptp") != 0)
        warn(warnings, "ClockSource=%s leaves the Ptp keys unused; write ptp or auto",
             node->clock_source);
    if (matches(node->ptp_master, "^[0-9]+(\\.[0-9]+){3}$"))
        warn(warnings,
             "PtpMaster=%s is an address, which matches no host; write its name, as hostname "
             "prints it",
             node->ptp_master);
    for (int chrony = 0; chrony < 2; chrony++)
        if (matches(chrony ? node->chrony_socket : node->ptp_socket, "%[a-z]|[*?]"))
            warn(warnings,
                 "%sSocket is taken as it is written, with no %%n, %%h or pattern; write the path",
                 chrony ? "Chrony" : "Ptp");
    if (matches(node->protect, "\\[[^]]*([0-9][0-9]-|-[0-9][0-9]|,)"))
        warn(warnings, "in Protect, [...] stands for one character, as in the shell, and is no "
                       "list of numbers; write * or each name");
}

static void review_partitions(const struct policy_class *entry, enum list which, const char *known,
                              json_t *warnings)
{
    char name[LIST_ITEM_SIZE];

    for (const char *list = entry->lists[which]; known && list_next(&list, name);)
        if (strcasecmp(name, "ALL") != 0 && !list_has(known, name))
            warn(warnings, "%s: %s names %s, and slurm.conf has no such partition", entry->place,
                 key_of_list(which), name);
}

static void review_lists(const struct policy_class *entry, const char *partitions, json_t *warnings,
                         json_t *news)
{
    for (enum list which = 0; which < LISTS; which++) {
        const char *list = entry->lists[which], *key = key_of_list(which);
        if (which >= ALLOW_ACCOUNTS && list_has_pattern(list))
            warn(warnings,
                 "%s: %s=%.64s is no range or pattern here, and matches nothing; write each name "
                 "in full",
                 entry->place, key, list);
        else if (which == ALLOW_PARTITIONS || which == DENY_PARTITIONS || which == DEFAULT_FOR)
            review_partitions(entry, which, partitions, warnings);
        /* No policy of release 1.0.0 has such a class. */
        if (class_only_watches(&entry->class))
            continue;
        if (which == DEFAULT_FOR && list_has_all(list))
            warn(news,
                 "%s: DefaultFor=ALL gives class %s to the jobs of every partition that has no "
                 "default of its own, where release 1.0.0 did nothing",
                 entry->place, entry->class.name);
        else if (which % 2 == 0 && which < ALLOW_QOS && list_has_all(list))
            warn(news, "%s: %s=ALL admits all, where release 1.0.0 admitted none", entry->place,
                 key);
    }
}

static void review_class(const struct policy *policy, const struct policy_class *entry,
                         json_t *warnings)
{
    const char *kernel_guard = policy->node.kernel_guard;
    bool default_needs_prolog =
        entry->lists[DEFAULT_FOR] && entry != policy_default_without_facts(policy);
    struct problem problem;

    if (policy_class_duty(entry) < entry->duty)
        warn(warnings, "%s: Duty=%g runs at %g, as KernelGuard=%s keeps %s of every second",
             entry->place, (double)entry->duty / 100, (double)policy_class_duty(entry) / 100,
             kernel_guard, duration_format(RESERVE_WINDOW_NS).text);
    if (!access_names_exist(entry, &problem))
        warn(warnings, "%s", problem.text);
    if ((policy_class_needs_facts(entry) || default_needs_prolog) && slurm_conf_skips_prolog())
        warn(warnings, "%s: " SLURM_CONF_NO_PROLOG ", so %s", entry->place,
             policy_class_needs_facts(entry) ? "this class refuses everyone"
                                             : "DefaultFor does nothing");
}

void review_policy(const struct policy *policy, json_t *warnings, json_t *news)
{
    char *partitions = slurm_conf_values("PartitionName");

    if (!policy->class_count)
        warn(warnings, "there is no class, so no job can be co-scheduled; add a ClassName= line");
    for (const struct remark *r = policy->remarks; r < policy->remarks + policy->remark_count; r++)
        warn(r->is_news ? news : warnings, "%s", r->what.text);
    review_node(&policy->node, warnings);
    for (const struct policy_class *c = policy->classes; c < policy->classes + policy->class_count;
         c++) {
        review_lists(c, partitions, warnings, news);
        review_class(policy, c, warnings);
        if (policy_class_needs_qos(c))
            warn(news, "%s: " ACCESS_NO_QOS "; without it this class refuses everyone", c->place);
    }
    free(partitions);
}
