#include "cosched/cli/doctor/doctor.h"
#include "cosched/core/list.h"
#include "cosched/linux/switch.h"
#include "paths.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define MOST_NAMED 8

static const char *const severities[] = {"advice", "warning", "fault"};

/* What these find cannot keep a step from being watched. */
static const char checks_for_acting[] = "clock,kernel-guard,protect,selinux,services,tick";

void exam_find(struct exam *exam, enum severity severity, const char *check, const char *remedy,
               const char *format, ...)
{
    struct problem text;
    va_list arguments;

    va_start(arguments, format);
    problem_vset(&text, format, arguments);
    va_end(arguments);
    if (exam->only_watches && list_has(checks_for_acting, check))
        severity = ADVICE;
    if (!exam->quick || severity == FAULT)
        json_array_append_new(exam->findings, json_pack("{ss ss so ss}", "check", check, "severity",
                                                        severities[severity], "text",
                                                        json_text(text.text), "remedy", remedy));
}

static void check_policy(struct exam *exam)
{
    json_t *warnings = json_array(), *news = json_array(), *warning;
    struct off_switch off = switch_read(0);
    struct problem problem;
    size_t index;

    if (!*exam->policy_path)
        snprintf(exam->policy_path, sizeof(exam->policy_path), POLICY_PATH);
    exam->policy = policy_load(exam->policy_path, true, &problem);
    if (!exam->policy)
        exam_find(exam, FAULT, "policy", "Mend it, and run cosched check.", "%s", problem.text);
    else if (!policy_enabled(exam->policy, &problem))
        exam_find(exam, WARNING, "switch", "Write Enabled=yes.", "%s", problem.text);
    if (exam->policy && !exam->quick)
        review_policy(exam->policy, warnings, news);
    json_array_foreach (warnings, index, warning)
        exam_find(exam, WARNING, "policy", "Edit it, and run cosched check.", "%s",
                  json_string_value(warning));
    json_array_foreach (news, index, warning)
        exam_find(exam, ADVICE, "policy", "Make sure that this is meant.", "%s",
                  json_string_value(warning));
    json_decref(warnings);
    json_decref(news);
    if (off.thrown)
        exam_find(exam, WARNING, "switch", "Run cosched on, once the cause is gone.",
                  "co-scheduling is switched off%s%s", *off.reason ? ": " : "", off.reason);
}

static void check_watching(struct exam *exam)
{
    size_t count = policy_count_watching(exam->policy);

    exam->only_watches = count && count == exam->policy->class_count;
    if (!count)
        exam_find(
            exam, ADVICE, "policy", "Add the line: ClassName=watch Favored=none",
            "no class only watches, which tells a job what noise costs it and changes nothing");
}

static json_t *examine(struct exam *exam)
{
    char host[256] = "";
    const char *node = getenv("SLURMD_NODENAME");
    json_t *tick = json_null();

    check_plugin(exam);
    check_policy(exam);
    if (exam->policy) {
        check_watching(exam);
        check_realtime(exam);
        check_reserve(exam);
        check_clock(exam);
    }
    check_observer(exam);
    if (exam->policy && !exam->quick) {
        check_protect(exam);
        check_rivals(exam);
        check_records(exam);
        check_tuning(exam);
        tick = check_tick(exam);
    }
    gethostname(host, sizeof(host) - 1);
    return json_pack("{so so so so sO}", "name", json_text(node ? node : host), "policy",
                     exam->policy ? json_policy(exam->policy) : json_null(), "clock",
                     exam->clock ? exam->clock : json_null(), "tick", tick, "findings",
                     exam->findings);
}

/* Gives each finding once, with the nodes that have it, and strips the reports of the rest. */
static json_t *merge(json_t *reports)
{
    json_t *by_text = json_object(), *merged = json_array(), *report, *finding;
    size_t i, j;

    json_array_foreach (reports, i, report) {
        json_array_foreach (json_object_get(report, "findings"), j, finding) {
            const char *text = json_string_value(json_object_get(finding, "text"));
            if (!json_object_get(by_text, text)) {
                json_object_set_new(finding, "nodes", json_array());
                json_object_set(by_text, text, finding);
                json_array_append(merged, finding);
            }
            json_array_append(json_object_get(json_object_get(by_text, text), "nodes"),
                              json_object_get(report, "name"));
        }
        json_object_del(report, "findings");
        json_object_del(report, "policy");
    }
    json_decref(by_text);
    return merged;
}

/* What another node has written is made fit for a terminal again. */
static struct problem field(json_t *object, const char *key)
{
    const char *text = json_string_value(key ? json_object_get(object, key) : object);
    struct problem clean;

    problem_set(&clean, "%s", text ? text : "");
    return clean;
}

static void print_finding(json_t *finding, size_t node_count)
{
    json_t *nodes = json_object_get(finding, "nodes");
    size_t count = json_array_size(nodes);

    printf("%s: %s: %s\n", field(finding, "severity").text, field(finding, "check").text,
           field(finding, "text").text);
    if (node_count > 1 && count == node_count)
        printf("  On all %zu nodes.\n", count);
    for (size_t i = 0; node_count > 1 && count < node_count && i < count && i < MOST_NAMED; i++)
        printf("%s%s%s", i ? ", " : "  On ", field(json_array_get(nodes, i), NULL).text,
               i + 1 == count        ? ".\n"
               : i + 1 == MOST_NAMED ? " and more.\n"
                                     : "");
    printf("  %s\n", field(finding, "remedy").text);
}

/* The node whose clock has the widest bound, or NULL. */
static json_t *find_worst_clock(json_t *reports)
{
    json_t *report, *worst = NULL;
    json_int_t worst_ns = -1;
    size_t index;

    json_array_foreach (reports, index, report) {
        json_t *error = json_object_get(json_object_get(report, "clock"), "error_ns");
        if (json_is_integer(error) && json_integer_value(error) > worst_ns) {
            worst_ns = json_integer_value(error);
            worst = report;
        }
    }
    return worst;
}

static void print_summary(json_t *reports, bool healthy)
{
    json_t *worst = find_worst_clock(reports), *clock = json_object_get(worst, "clock");
    size_t count = json_array_size(reports);

    puts("Protect always holds the time daemons; cosched check lists them.");
    if (worst)
        printf("Clock: %s%s%s; the worst error is under %s, on %s.\n", field(clock, "source").text,
               *field(clock, "reference").text ? ", following " : "",
               field(clock, "reference").text,
               duration_format(json_integer_value(json_object_get(clock, "error_ns"))).text,
               field(worst, "name").text);
    if (healthy && count > 1)
        printf("No fault or warning on %zu nodes, which have the same policy.\n", count);
    else if (healthy)
        puts("No fault or warning on this node.");
}

static int run(const struct invocation *invocation)
{
    struct exam exam = {invocation->quick, .findings = json_array()};
    const char *local_id = getenv("SLURM_LOCALID");
    bool healthy = true;
    json_t *finding;
    size_t index;

    /* One task speaks for its node. */
    if (local_id && strcmp(local_id, "0") != 0)
        return EXIT_SUCCESS;
    if (invocation->policy_path)
        snprintf(exam.policy_path, sizeof(exam.policy_path), "%s", invocation->policy_path);
    json_t *reports = nodes_gather(&exam, examine(&exam));
    policy_free(exam.policy);
    if (reports)
        nodes_compare(&exam, reports);
    json_decref(exam.findings);
    if (!reports)
        return EXIT_SUCCESS;

    json_t *findings = merge(reports);
    json_array_foreach (findings, index, finding) {
        healthy &= !strcmp(field(finding, "severity").text, severities[ADVICE]);
        if (!invocation->json)
            print_finding(finding, json_array_size(reports));
    }
    if (invocation->json)
        json_report(
            json_pack("{sb sO sO}", "healthy", healthy, "findings", findings, "nodes", reports));
    else if (!exam.quick)
        print_summary(reports, healthy);
    json_decref(findings);
    json_decref(reports);
    return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {
    .name = "doctor",
    .synopsis = "[--quick] [--json]",
    .summary = "Check this node, and give the remedy for each finding",
    .details =
        "Under srun it checks all the step's nodes and compares them, through a shared working\n"
        "folder. The status is 1 for a fault or a warning, and 0 for mere advice.\n\n"
        "  --quick  For a health check: faults alone, with no wait and no daemon started\n",
    .run = run,
    .options = "json,quick",
};
