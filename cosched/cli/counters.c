/* The metrics that go on counting across steps and daemons. */
#include "cosched/orders/counters.h"
#include "cosched/cli/exposition.h"
#include "cosched/cli/survey.h"
#include "cosched/core/quantity.h"

#include <stdio.h>

static const struct {
    const char *name, *help;
} of_classes[COUNT_SPENT_NS] = {
    [COUNT_ADMITTED] = {"class_steps_total", "The steps that have joined the class."},
    [COUNT_REJOINED] = {"class_rejoins_total",
                        "How often a step has rejoined after a daemon died."},
    [COUNT_WINDOWS] = {"class_windows_total", "The windows that the steps have had."},
    [COUNT_OVERFLOWED] = {"class_windows_overflowed_total",
                          "The windows that were too short for the waiting work."},
    [COUNT_RESCUES] = {"class_rescues_total",
                       "How often a step has yielded to system work that it waited for."},
    [COUNT_WINDOW_NS] = {"class_window_seconds_total",
                         "How long the windows have really been open."},
    [COUNT_HELD_UP_NS] = {"class_held_up_seconds_total",
                          "The time that the steps have waited for system work to start."},
    [COUNT_OBSERVED_NS] = {"class_observed_seconds_total",
                           "The steps' time in which their ranks ran and were observed."},
    [COUNT_STALLED_NS] = {"class_stalled_seconds_total",
                          "The observed time in which any rank of a step was in a timed stall."},
    [COUNT_RANKS_NS] = {"class_rank_seconds_total", "The observed time of all ranks together."},
    [COUNT_TAKEN_NS] = {"class_taken_seconds_total", "What noise has taken of the ranks' time."},
};

static bool is_used(const struct class_counters *class)
{
    return class->is_named || class->counts[COUNT_ADMITTED] || class->counts[COUNT_REJOINED];
}

/* Zeros are printed too, since Prometheus sees no increase in a series' first value. */
static void print_count(const struct counters *counters, const char *name, int count,
                        const char *more)
{
    for (int i = 0; i < COUNTED_CLASSES; i++) {
        const struct class_counters *class = &counters->classes[i];
        if (is_used(class))
            printf("cosched_%s{class=\"%s\"%s} %.15g\n", name,
                   exposition_quote(class->is_named ? class->name : "other classes").text, more,
                   class->counts[count] / (count < COUNT_WINDOW_NS ? 1 : (double)NS_PER_S));
    }
}

static void print_classes(const struct counters *counters)
{
    for (int count = 0; count < COUNT_SPENT_NS; count++) {
        exposition_declare(of_classes[count].name, of_classes[count].help);
        print_count(counters, of_classes[count].name, count, "");
    }
    exposition_declare("class_seconds_total",
                       "The steps' time in each state, with windows at their nominal length.");
    for (int use = 0; use < WIRE_USES; use++)
        print_count(counters, "class_seconds_total", COUNT_SPENT_NS + use, exposition_state(use));
    exposition_declare("class_paused_seconds_total",
                       "The steps' time out of their schedule, for each cause.");
    for (int pause = PAUSE_OFF; pause < PAUSE_KINDS; pause++)
        if (pause != PAUSE_NO_DAEMON)
            print_count(counters, "class_paused_seconds_total", COUNT_PAUSED_NS + pause,
                        exposition_pause(pause).text);
}

static void print_cause(int32_t kind, const char *name, double taken_ns)
{
    printf("cosched_cause_taken_seconds_total{kind=\"%s\",cause=\"%s\"} %.15g\n",
           wire_noise_kind(kind), exposition_quote(name).text, taken_ns / NS_PER_S);
}

static void print_causes(const struct cause_counter *causes)
{
    exposition_declare("cause_taken_seconds_total",
                       "What each cause of noise has taken of the ranks' time, in all classes.");
    print_cause(NOISE_UNKNOWN, "minor or unnamed causes", causes->taken_ns);
    for (const struct cause_counter *cause = causes + 1; cause < causes + COUNTED_CAUSES; cause++)
        if (cause->is_labelled)
            print_cause(cause->kind, cause->name, cause->taken_ns);
}

static void print_refusals(const struct counters *counters)
{
    static const char *const reasons[COUNTED_BLAMES] = {[WIRE_BLAME_NODE] = "node",
                                                        [WIRE_BLAME_POLICY] = "policy",
                                                        [WIRE_BLAME_REQUEST] = "request",
                                                        [WIRE_BLAME_JOB] = "job",
                                                        [WIRE_BLAME_CORES] = "cores"};

    exposition_declare("refused_steps_total",
                       "The steps that the node has refused, by what was amiss.");
    for (int blame = 0; blame < COUNTED_BLAMES; blame++)
        printf("cosched_refused_steps_total{reason=\"%s\"} %llu\n", reasons[blame],
               (unsigned long long)counters->refused[blame]);
}

void counters_print(void)
{
    static struct counters counters;

    if (!counters_read(COUNTERS_PATH, &counters))
        return;
    print_refusals(&counters);
    print_classes(&counters);
    print_causes(counters.causes);
}
