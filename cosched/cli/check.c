#include "cosched/cli/cli.h"
#include "cosched/core/access.h"
#include "paths.h"

#include <string.h>
#include <unistd.h>

static void warn(json_t *warnings, const struct problem *problem)
{
    json_array_append_new(warnings, json_text(problem->text));
}

void review_policy(const struct policy *policy, json_t *warnings)
{
    const struct node_policy *node = &policy->node;
    struct problem problem;

    if (!policy->class_count) {
        problem_set(&problem,
                    "there is no class, so no job can be co-scheduled; add a ClassName= line");
        warn(warnings, &problem);
    }
    if ((*node->ptp_interface || *node->ptp_socket) && strcmp(node->clock_source, "auto") != 0 &&
        strcmp(node->clock_source, "ptp") != 0) {
        problem_set(&problem, "ClockSource=%s leaves the Ptp keys unused; write ptp or auto",
                    node->clock_source);
        warn(warnings, &problem);
    }
    for (size_t i = 0; i < policy->class_count; i++) {
        const struct policy_class *entry = &policy->classes[i];
        if (policy_class_duty(entry) < entry->duty) {
            problem_set(
                &problem, "%s: Duty=%g runs at %g, as KernelGuard=avoid keeps %s of every second",
                entry->place, (double)entry->duty / 100, (double)policy_class_duty(entry) / 100,
                duration_format(GUARD_WINDOW_NS).text);
            warn(warnings, &problem);
        }
        if (!access_names_exist(entry, &problem))
            warn(warnings, &problem);
    }
}

/* Passes the next favored span of the first period. Starts from a span of all zeros. */
static bool next_favored(const struct schedule *schedule, struct span *span)
{
    *span = schedule_span(schedule, span->end_ns);
    if (!span->favored)
        *span = schedule_span(schedule, span->end_ns);
    return span->start_ns < schedule->period_ns;
}

static void print_class(const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;
    int spans = schedule_flips_per_period(&class->schedule) / 2, index = 0;

    printf("\n%s: %s\n  favored over", class->name, policy_class_format(entry).text);
    for (struct span span = {0}; next_favored(&class->schedule, &span); index++) {
        if (index < 4 || index == spans - 1)
            printf(" [%g, %g)", (double)span.start_ns / NS_PER_S, (double)span.end_ns / NS_PER_S);
        else if (index == 4)
            printf(" ...");
    }
    puts(" s");
    if (*class_format_extras(class).text)
        printf("  with %s\n", class_format_extras(class).text);
    if (entry->exclusive)
        puts("  only for jobs that hold the whole node");
    if (class->allows_noise)
        puts("  jobs may inject hard noise");
    if (!entry->allow_users && !entry->allow_groups)
        puts(entry->allow_accounts ? "  open to all users" : "  open to all");
    if (entry->allow_users)
        printf("  open to the users %s\n", entry->allow_users);
    if (entry->allow_groups)
        printf("  open to the groups %s\n", entry->allow_groups);
    if (entry->allow_accounts)
        printf("  only for the accounts %s\n", entry->allow_accounts);
    if (entry->allow_partitions)
        printf("  only in the partitions %s\n", entry->allow_partitions);
    if (entry->default_for)
        printf("  the default in the partitions %s\n", entry->default_for);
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
    if (!node->enabled)
        puts("Enabled=no: jobs may name a class, and run normally");
    if (*node->protect)
        printf("Protect=%s\n", node->protect);
    if (policy_measures(policy) || strcmp(node->system_cpus, "specialized") != 0)
        printf("SystemCpus=%s\n", node->system_cpus);
    for (size_t i = 0; i < policy->class_count; i++)
        print_class(&policy->classes[i]);
}

static json_t *json_list(const char *list)
{
    json_t *array = json_array();
    char *copy = list && *list ? strdup(list) : NULL;

    for (char *rest = copy; rest;)
        json_array_append_new(array, json_text(strsep(&rest, ",")));
    free(copy);
    return array;
}

static json_t *json_class(const struct policy_class *entry)
{
    const struct job_class *class = &entry->class;
    json_t *spans = json_array();

    for (struct span span = {0}; next_favored(&class->schedule, &span);)
        json_array_append_new(spans, json_pack("{sIsI}", "start_ns", (json_int_t)span.start_ns,
                                               "end_ns", (json_int_t)span.end_ns));
    json_t *object =
        json_pack("{ss ss ss sI sf so sb sb so so}", "name", class->name, "favored",
                  level_format(class->favored).text, "unfavored",
                  level_format(class->unfavored).text, "period_ns", (json_int_t)entry->period_ns,
                  "duty", (double)policy_class_duty(entry) / 100, "favored_spans", spans,
                  "exclusive", entry->exclusive, "allow_noise", class->allows_noise, "allow_users",
                  json_list(entry->allow_users), "allow_groups", json_list(entry->allow_groups));
    json_object_set_new(object, "allow_accounts", json_list(entry->allow_accounts));
    json_object_set_new(object, "allow_partitions", json_list(entry->allow_partitions));
    json_object_set_new(object, "default_for", json_list(entry->default_for));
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
    return json_pack("{sb sb so ss so sI ss so}", "valid", true, "enabled", node->enabled, "clock",
                     clock, "kernel_guard", node->kernel_guard, "protect", json_list(node->protect),
                     "starvation_limit_ns", (json_int_t)node->starvation_limit_ns, "system_cpus",
                     node->system_cpus, "classes", classes);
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
            warn(warnings, &distrust);
    }

    if (policy)
        review_policy(policy, warnings);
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
