/* cosched status --prometheus. Every label's value is a number or a name that needs no escape. */
#include "cosched/cli/survey.h"
#include "cosched/core/quantity.h"

#include <string.h>

static void declare(const char *name, const char *help)
{
    printf("# HELP cosched_%s %s\n# TYPE cosched_%s %s\n", name, help, name,
           strstr(name, "_total") ? "counter" : "gauge");
}

static void of_node(const char *name, const char *help, double value)
{
    declare(name, help);
    printf("cosched_%s %.15g\n", name, value);
}

/* Prometheus keeps the label "job" for itself. */
static void of_step(const char *name, const struct wire_step *step, const char *more, double value)
{
    char number[32];

    printf("cosched_%s{slurm_job=\"%u\",step=\"%s\",class=\"%s\"%s} %.15g\n", name, step->job_id,
           step_name(step, number), step->class_name, more, value);
}

static double seconds(int64_t ns)
{
    return (double)ns / NS_PER_S;
}

static int32_t worst_lateness(const struct wire_step *step)
{
    int32_t worst_ns = 0;

    for (size_t i = 0; i < WIRE_MAX_FLIPS; i++)
        worst_ns = step->flips[i].lateness_ns > worst_ns ? step->flips[i].lateness_ns : worst_ns;
    return worst_ns;
}

static void print_steps(const struct wire_step *steps, const struct wire_step *end)
{
    static const char *const uses[WIRE_USES] = {",state=\"favored\"", ",state=\"unfavored\"",
                                                ",state=\"detached\"", ",state=\"paused\"",
                                                ",state=\"out_of_sync\""};
    const struct wire_step *step;

    declare("step_paused", "Whether the step is out of its schedule.");
    for (step = steps; step < end; step++)
        of_step("step_paused", step, "", !strcmp(step->state, "paused"));
    declare("step_threads", "The step's threads on this node.");
    for (step = steps; step < end; step++)
        of_step("step_threads", step, "", step->threads);
    declare("step_flips_total", "Flips between the step's levels.");
    for (step = steps; step < end; step++)
        of_step("step_flips_total", step, "", (double)step->flip_count);
    declare("step_lateness_seconds", "The worst lateness among the step's last 256 flips.");
    for (step = steps; step < end; step++)
        of_step("step_lateness_seconds", step, "", seconds(worst_lateness(step)));
    declare("step_seconds_total", "The time that the step has spent in each state.");
    for (step = steps; step < end; step++)
        for (int use = 0; use < WIRE_USES; use++)
            of_step("step_seconds_total", step, uses[use], seconds(step->spent_ns[use]));
}

void metrics_print(const struct survey *survey, bool answered)
{
    const struct wire_node *node = &survey->node;

    of_node("off", "Whether cosched off holds on this node.", survey->off.thrown);
    of_node("daemon_up", "Whether coschedd runs and answers.", answered && survey->fd >= 0);
    of_node("daemon_silent", "Whether coschedd runs and does not answer.", !answered);
    if (!answered)
        return;
    of_node("steps", "Steps that have joined coschedd.", (double)survey->step_count);
    if (*node->source) {
        of_node("clock_synchronized", "Whether the clock is good enough to favor a job.",
                node->synchronized);
        of_node("clock_offset_seconds", "The system clock less grid time.",
                seconds(node->offset_ns));
    }
    if (*node->source && node->error_ns != INT64_MAX)
        of_node("clock_error_seconds", "The bound on the error of grid time.",
                seconds(node->error_ns));
    if (survey->step_count)
        print_steps(survey->steps, survey->steps + survey->step_count);
}
