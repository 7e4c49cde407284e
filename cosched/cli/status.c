#include "cosched/cli/cli.h"
#include "cosched/cli/survey.h"
#include "cosched/core/cpus.h"
#include "cosched/core/printable.h"
#include "cosched/json/noise.h"

#include <string.h>
#include <unistd.h>

static void print_node(const struct wire_node *node)
{
    if (!*node->source) {
        puts("Clock: no source yet, as no step has been admitted");
        return;
    }
    print_line("Clock: %s (%s), %s", node->source, node->why,
               node->synchronized ? "synchronized" : "NOT synchronized");
    printf("  offset %s, error bound %s, MaxClockError %s\n", duration_format(node->offset_ns).text,
           node->error_ns == INT64_MAX ? "none" : duration_format(node->error_ns).text,
           duration_format(node->max_error_ns).text);
    if (*node->reference)
        print_line("  reference %s", node->reference);
    if (*node->trouble)
        print_line("  %s", node->trouble);
    if (*node->untraced)
        print_line("The last try to attach the observer has failed: %s", node->untraced);
    if (*node->unshrunk)
        print_line("The kernel's reserve is not shrunk: %s", node->unshrunk);
    if (CPU_COUNT(&node->isolated_cpus))
        printf("Isolation: of the CPUs %s, with the system on %s\n",
               cpus_format(&node->isolated_cpus).text, cpus_format(&node->system_cpus).text);
    if (*node->unmoved)
        print_line("  not moved: %s", node->unmoved);
}

static struct job_class extras_of(const struct wire_step *step)
{
    const struct wire_class *kept = &step->details.class;
    struct job_class class = {.favored = {kept->favored[0], kept->favored[1]},
                              .schedule = {kept->period_ns, kept->favored_ns, kept->longest_ns},
                              .elastic = step->details.windows.elastic,
                              .rescue = kept->rescue,
                              .pin = step->pin,
                              .measures = step->measures & ALL_MEASURES,
                              .balance = step->balance % BALANCE_KINDS};

    memcpy(class.defer, kept->defer, sizeof(class.defer));
    return class;
}

static void print_extras(const struct wire_step *step)
{
    struct job_class class = extras_of(step);

    if (!*class_format_extras(&class).text)
        return;
    struct class_text extras = class_format_extras(&class);
    make_printable(extras.text);
    printf("  %s", extras.text);
    if (class_places_threads(&class))
        printf("; %u threads pinned", step->pinned_threads);
    if (class.measures && !step->isolated)
        printf("; not isolated");
    if (class.balance)
        printf("; %u ranks measured, %u changes, %u taken back", step->balanced_ranks,
               step->balance_changes, step->balance_retreats);
    putchar('\n');
}

static void print_details(const struct wire_details *details)
{
    const struct wire_rescues *rescues = &details->rescues;
    const struct wire_windows *windows = &details->windows;

    if (windows->count && (windows->elastic || windows->overflowed))
        printf("  %lld windows of %s in the mean and %s at most; %lld overflowed\n",
               (long long)windows->count, duration_format(windows->total_ns / windows->count).text,
               duration_format(windows->longest_ns).text, (long long)windows->overflowed);
    if (rescues->count || rescues->held_up_ns)
        print_line("  %lld rescues in %s; held up for %s%s%s", (long long)rescues->count,
                   duration_format(rescues->rescued_ns).text,
                   duration_format(rescues->held_up_ns).text,
                   *rescues->held_up_by ? ", longest by " : "", rescues->held_up_by);
}

static void print_step(const struct wire_step *step, bool first)
{
    static const char row[] = "%-16s %-7s %-12s %-8s %7s %8s %7s  %s\n";
    char label[48], uid[16], threads[16], detached[16], flips[24], late[80] = "-";
    struct spread spread = survey_lateness(step);

    if (first)
        printf(row, "STEP", "UID", "CLASS", "STATE", "THREADS", "DETACHED", "FLIPS",
               "LATENESS (median, worst)");
    snprintf(label, sizeof(label), "%u.%s", step->job_id, wire_step_name(step->step_id).text);
    snprintf(uid, sizeof(uid), "%u", step->uid);
    snprintf(threads, sizeof(threads), "%u", step->threads);
    snprintf(detached, sizeof(detached), "%u", step->detached_threads);
    snprintf(flips, sizeof(flips), "%llu", (unsigned long long)step->flip_count);
    if (step->flip_count)
        snprintf(late, sizeof(late), "%s, %s", duration_format(spread.median_ns).text,
                 duration_format(spread.max_ns).text);
    printf(row, label, uid, step->class_name, step->state, threads, detached, flips, late);
    if (*step->reason)
        print_line("  %s", step->reason);
    print_details(&step->details);
    print_extras(step);
    causes_show(step);
}

static json_t *json_ns(int64_t ns, bool known)
{
    return known ? json_integer(ns) : json_null();
}

static json_t *json_clock(const struct wire_node *node)
{
    if (!*node->source)
        return json_null();
    return json_pack("{so so sb sI so sI so so}", "source", json_text(node->source), "why",
                     json_text(node->why), "synchronized", node->synchronized, "offset_ns",
                     (json_int_t)node->offset_ns, "error_ns",
                     json_ns(node->error_ns, node->error_ns != INT64_MAX), "max_error_ns",
                     (json_int_t)node->max_error_ns, "reference", json_text(node->reference),
                     "trouble", json_text(node->trouble));
}

static json_t *json_isolation(const struct wire_node *node)
{
    if (!CPU_COUNT(&node->isolated_cpus))
        return json_null();
    return json_pack("{ss ss so}", "job_cpus", cpus_format(&node->isolated_cpus).text,
                     "system_cpus", cpus_format(&node->system_cpus).text, "unmoved",
                     json_text(node->unmoved));
}

static json_t *json_step(const struct wire_step *step)
{
    struct spread spread = survey_lateness(step);
    json_t *flips = json_array();

    for (uint64_t i = step->flip_count - survey_kept_flips(step); i < step->flip_count; i++) {
        const struct wire_flip *flip = &step->flips[i % WIRE_MAX_FLIPS];
        json_array_append_new(
            flips, json_pack("{sI si si}", "boundary_ns", (json_int_t)flip->boundary_ns,
                             "lateness_ns", flip->lateness_ns, "duration_ns", flip->duration_ns));
    }
    struct job_class extras = extras_of(step);
    json_t *object = json_pack(
        "{sI ss sI so so so si si si si sI s{so so} so}", "job", (json_int_t)step->job_id, "step",
        wire_step_name(step->step_id).text, "uid", (json_int_t)step->uid, "class",
        json_text(step->class_name), "state", json_text(step->state), "reason",
        json_text(step->reason), "threads", (int)step->threads, "busy_threads",
        (int)step->busy_threads, "detached_threads", (int)step->detached_threads, "barred_threads",
        (int)step->exempt_threads, "flips", (json_int_t)step->flip_count, "lateness_ns", "median",
        json_ns(spread.median_ns, step->flip_count), "max",
        json_ns(spread.max_ns, step->flip_count), "recent_flips", flips);
    json_add_extras(object, &extras);
    json_t *effects = json_pack(
        "{sb si si si si}", "isolated", step->isolated, "pinned_threads", (int)step->pinned_threads,
        "balanced_ranks", (int)step->balanced_ranks, "balance_changes", (int)step->balance_changes,
        "balance_retreats", (int)step->balance_retreats);
    json_add_details(effects, &step->details);
    json_object_set_new(effects, "noise", json_noise(&step->noise, NULL));
    json_object_update(object, effects);
    json_decref(effects);
    return object;
}

static void print_off(const struct off_switch *off)
{
    if (off->thrown)
        print_line("Switched off on this node%s%s", *off->reason ? ": " : "", off->reason);
}

static json_t *json_off(const struct off_switch *off)
{
    return off->thrown ? json_pack("{so}", "reason", json_text(off->reason)) : json_null();
}

static bool print_survey(struct survey *survey, uint32_t job_id)
{
    bool complete = true;

    print_off(&survey->off);
    if (*survey->clock_failure.text && (!*survey->node.source || survey->node.settling))
        print_line("The clock's last measurement has failed: %s", survey->clock_failure.text);
    if (survey->fd < 0) {
        puts("coschedd is not running on this node, so no step is co-scheduled here.");
        return true;
    }
    print_node(&survey->node);
    putchar('\n');
    if (!survey->step_count && !job_id)
        puts(geteuid() == 0 ? "No steps." : "No steps of yours.");
    for (size_t i = 0; i < survey->step_count && complete; i++) {
        print_step(&survey->steps[i], !i || job_id);
        complete = !job_id || threads_show(survey, &survey->steps[i], NULL);
    }
    return complete;
}

static bool report_survey(struct survey *survey, uint32_t job_id)
{
    const struct wire_node *node = &survey->node;
    json_t *steps = json_array();
    bool complete = true;

    for (size_t i = 0; i < survey->step_count && complete; i++) {
        json_t *step = json_step(&survey->steps[i]);
        json_array_append_new(steps, step);
        if (job_id) {
            json_object_set_new(step, "thread_levels", json_array());
            complete =
                threads_show(survey, &survey->steps[i], json_object_get(step, "thread_levels"));
        }
    }
    json_t *daemon =
        survey->fd < 0 ? json_null()
                       : json_pack("{si si si so so sI}", "pid", node->daemon_pid, "guard_pid",
                                   node->guard_pid, "clerk_pid", node->clerk_pid, "release",
                                   json_text(node->release), "untraced", json_text(node->untraced),
                                   "overflows", (json_int_t)node->overflows);
    json_t *report =
        json_pack("{so so so so so so}", "daemon", daemon, "off", json_off(&survey->off), "clock",
                  json_clock(node), "clock_failure", json_text(survey->clock_failure.text),
                  "isolation", json_isolation(node), "steps", steps);
    if (complete)
        json_report(report);
    else
        json_decref(report);
    return complete;
}

static int run(const struct invocation *invocation)
{
    static struct survey survey;
    struct problem problem;

    if (invocation->prometheus && (invocation->json || invocation->job_id))
        wrong_usage(&status_command, "--prometheus stands alone");
    bool complete = survey_take(&survey, invocation->job_id);
    if (invocation->prometheus)
        metrics_print(&survey, complete);
    else if (complete)
        complete = (invocation->json ? report_survey : print_survey)(&survey, invocation->job_id);

    if (!complete && !invocation->prometheus)
        survey_explain_silence(&problem);
    else if (invocation->job_id && !survey.step_count)
        problem_set(&problem, "job %u has no co-scheduled step%s on this node", invocation->job_id,
                    geteuid() == 0 ? "" : " of yours");
    else
        return EXIT_SUCCESS;
    return complain(&problem);
}

const struct command status_command = {
    .name = "status",
    .synopsis = "[--job ID] [--json | --prometheus]",
    .summary = "Show this node's clock and co-scheduled steps",
    .details =
        "Root sees every step, and others their own. Lateness is the time from a boundary to\n"
        "its flip, over a step's last 256 flips.\n\n"
        "  --job ID      Show each thread of that job, with its levels and its share of a CPU\n"
        "  --prometheus  Print metrics for node_exporter's textfile collector\n",
    .run = run,
    .options = "json,job,prometheus",
};
