#include "cosched/cli/cli.h"
#include "cosched/core/list.h"
#include "paths.h"

#include <string.h>
#include <unistd.h>

static const char *const list_fields[LISTS] = {
    "allow_users",    "deny_users",    "allow_groups",     "deny_groups",
    "allow_accounts", "deny_accounts", "allow_partitions", "deny_partitions",
    "allow_qos",      "deny_qos",      "default_for"};

/* Passes the next favored span of the first period. Starts from a span of all zeros. */
static bool next_favored(const struct schedule *schedule, struct span *span)
{
    *span = schedule_span(schedule, span->end_ns);
    if (!span->favored)
        *span = schedule_span(schedule, span->end_ns);
    return span->start_ns < schedule->period_ns;
}

static void print_lists(const struct policy_class *entry)
{
    char *const *its = entry->lists;
    bool anyone = (!its[ALLOW_USERS] && !its[ALLOW_GROUPS]) || list_has_all(its[ALLOW_USERS]) ||
                  list_has_all(its[ALLOW_GROUPS]);

    if (anyone)
        puts(its[DENY_USERS] || its[DENY_GROUPS] ? "  open to all other users"
             : its[ALLOW_ACCOUNTS] && !list_has_all(its[ALLOW_ACCOUNTS]) ? "  open to all users"
                                                                         : "  open to all");
    for (int list = 0; list < LISTS; list++) {
        bool allows = list % 2 == 0 && list != DEFAULT_FOR;
        if (list == DEFAULT_FOR && list_has_all(its[list]))
            puts("  the default in ALL partitions that have none of their own");
        else if (its[list] &&
                 !(allows && (list_has_all(its[list]) || (anyone && list < ALLOW_ACCOUNTS))))
            printf("  %s %s\n", list_phrases[list], its[list]);
    }
}

static void print_spans(const struct job_class *class)
{
    int spans = schedule_flips_per_period(&class->schedule) / 2, index = 0;

    printf("  favored over");
    for (struct span span = {0}; next_favored(&class->schedule, &span); index++) {
        if (index < 4 || index == spans - 1)
            printf(" [%g, %g)", (double)span.start_ns / NS_PER_S, (double)span.end_ns / NS_PER_S);
        else if (index == 4)
            printf(" ...");
    }
    puts(" s");
}

static void print_class(const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;

    printf("\n%s: %s\n", class->name, policy_class_format(entry).text);
    if (!class_only_watches(class))
        print_spans(class);
    if (*class_format_extras(class).text)
        printf("  with %s\n", class_format_extras(class).text);
    if (entry->exclusive)
        puts("  only for jobs that hold the whole node");
    if (entry->trial_share)
        printf("  %g%% of its jobs get a trial\n", (double)entry->trial_share / 100);
    if (*class->records)
        printf("  keeps its steps' records in %s\n", class->records);
    if (class->allows_noise)
        puts("  jobs may inject hard noise");
    print_lists(entry);
}

static void print_policy(const struct policy *policy)
{
    const struct node_policy *node = &policy->node;

    printf(
        "The policy is valid.\nClockSource=%s MaxClockError=%s KernelGuard=%s StarvationLimit=%s\n",
        node->clock_source, duration_format(node->max_clock_error_ns).text, node->kernel_guard,
        node->starvation_limit_ns ? duration_format(node->starvation_limit_ns).text : "off");
    if (*node->ptp_interface || *node->ptp_socket)
        printf("Ptp%s=%s%s PtpDomain=%d%s%s\n", *node->ptp_socket ? "Socket" : "Interface",
               node->ptp_interface, node->ptp_socket, (int)node->ptp_domain,
               *node->ptp_master ? " PtpMaster=" : "", node->ptp_master);
    else if (node->ptp_domain)
        printf("PtpDomain=%d\n", (int)node->ptp_domain);
    if (*node->chrony_socket)
        printf("ChronySocket=%s\n", node->chrony_socket);
    if (!node->enabled)
        puts("Enabled=no: jobs may name a class, and run normally");
    printf("Protect=%s\n  which always holds the time daemons\n", node->protect);
    if (policy_measures(policy) || strcmp(node->system_cpus, "specialized") != 0)
        printf("SystemCpus=%s\n", node->system_cpus);
    if (node->logs_decisions)
        puts("LogLevel=debug");
    for (size_t i = 0; i < policy->class_count; i++)
        print_class(&policy->classes[i]);
}

static json_t *json_class(const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;
    bool acts = !class_only_watches(class);
    json_t *spans = json_array();

    for (struct span span = {0}; acts && next_favored(&class->schedule, &span);)
        json_array_append_new(spans, json_pack("{sIsI}", "start_ns", (json_int_t)span.start_ns,
                                               "end_ns", (json_int_t)span.end_ns));
    json_t *object = json_pack(
        "{ss ss ss sI sf so sb sb}", "name", class->name, "favored",
        acts ? level_format(class->favored).text : "none", "unfavored",
        acts ? level_format(class->unfavored).text : "none", "period_ns",
        (json_int_t)entry->period_ns, "duty", acts ? (double)policy_class_duty(entry) / 100 : 0,
        "favored_spans", spans, "exclusive", entry->exclusive, "allow_noise", class->allows_noise);
    for (int list = 0; list < LISTS; list++)
        json_object_set_new(object, list_fields[list], json_list(entry->lists[list]));
    json_object_set_new(object, "trial_share", json_real((double)entry->trial_share / 100));
    json_object_set_new(object, "records", json_text(class->records));
    json_add_extras(object, class);
    return object;
}

json_t *json_policy(const struct policy *policy)
{
    const struct node_policy *node = &policy->node;
    json_t *classes = json_array();

    for (size_t i = 0; i < policy->class_count; i++)
        json_array_append_new(classes, json_class(&policy->classes[i]));
    json_t *clock =
        json_pack("{ss sI so so so sI so}", "source", node->clock_source, "max_error_ns",
                  (json_int_t)node->max_clock_error_ns, "ptp_interface",
                  json_text(node->ptp_interface), "ptp_master", json_text(node->ptp_master),
                  "ptp_socket", json_text(node->ptp_socket), "ptp_domain",
                  (json_int_t)node->ptp_domain, "chrony_socket", json_text(node->chrony_socket));
    return json_pack("{sb sb so ss so sI ss ss so}", "valid", true, "enabled", node->enabled,
                     "clock", clock, "kernel_guard", node->kernel_guard, "protect",
                     json_list(node->protect), "starvation_limit_ns",
                     (json_int_t)node->starvation_limit_ns, "system_cpus", node->system_cpus,
                     "log_level", node->logs_decisions ? "debug" : "info", "classes", classes);
}

static int run(const struct invocation *invocation)
{
    const char *path = invocation->policy_path ? invocation->policy_path : POLICY_PATH;
    json_t *warnings = json_array(), *warning;
    struct problem problem, distrust;
    size_t index;

    if (invocation->operand_count)
        path = invocation->operands[0];
    struct policy *policy = policy_load(path, true, &problem);
    /* A user's draft is never root's, but can be checked for everything else. */
    if (!policy && invocation->operand_count && geteuid() != 0) {
        distrust = problem;
        if ((policy = policy_load(path, false, &problem)))
            json_array_append_new(warnings, json_text(distrust.text));
    }

    if (policy)
        review_policy(policy, warnings, warnings);
    if (invocation->json && policy) {
        json_t *report = json_policy(policy);
        json_object_set(report, "warnings", warnings);
        json_report(report);
    } else if (invocation->json) {
        json_report(json_pack("{sb so}", "valid", false, "error", json_text(problem.text)));
    } else if (policy) {
        print_policy(policy);
    }

    fflush(stdout);
    if (!policy)
        fprintf(stderr, "cosched: %s\n", problem.text);
    json_array_foreach (warnings, index, warning)
        fprintf(stderr, "cosched: warning: %s\n", json_string_value(warning));

    int status = policy ? EXIT_SUCCESS : EXIT_FAILURE;
    json_decref(warnings);
    policy_free(policy);
    return status;
}

const struct command check_command = {
    .name = "check",
    .synopsis = "[--json] [FILE]",
    .summary = "Validate a policy and print each class's schedule",
    .details = "FILE defaults to the node's policy. The status is 1 if coschedd would refuse it,\n"
               "and 0 otherwise, also with warnings.\n",
    .run = run,
    .options = "json",
    .most_operands = 1,
};
