/* cosched status --prometheus. */
#include "cosched/cli/exposition.h"
#include "cosched/cli/survey.h"
#include "cosched/core/quantity.h"

#include <string.h>

static void of_node(const char *name, const char *help, double value)
{
    exposition_declare(name, help);
    printf("cosched_%s %.15g\n", name, value);
}

/* Prometheus keeps the label "job" for itself. */
static void of_step(const char *name, const struct wire_step *step, const char *more, double value)
{
    printf("cosched_%s{slurm_job=\"%u\",step=\"%s\",class=\"%s\"%s} %.15g\n", name, step->job_id,
           wire_step_name(step->step_id).text, step->class_name, more, value);
}

static double seconds(int64_t ns)
{
    return (double)ns / NS_PER_S;
}

static void print_pauses(const struct wire_step *step)
{
    for (int pause = PAUSE_OFF; pause < PAUSE_KINDS; pause++)
        if (step->details.paused_ns[pause])
            of_step("step_paused_seconds_total", step, exposition_pause(pause).text,
                    seconds(step->details.paused_ns[pause]));
}

static void print_noise(const struct wire_step *steps, const struct wire_step *end)
{
    struct labelled_cause causes[NOISE_CAUSES];

    exposition_declare("step_rank_seconds_total",
                       "The time of the step's ranks together, as far as it was observed.");
    for (const struct wire_step *step = steps; step < end; step++)
        of_step("step_rank_seconds_total", step, "", seconds(step->noise.ranks_ns));
    exposition_declare("step_taken_seconds_total", "What each cause of noise has taken of that.");
    for (const struct wire_step *step = steps; step < end; step++)
        for (size_t i = 0, count = causes_label(step, causes); i < count; i++)
            of_step("step_taken_seconds_total", step, causes[i].labels,
                    seconds(causes[i].taken_ns));
}

static void print_steps(const struct wire_step *steps, const struct wire_step *end)
{
    const struct wire_step *step;

    exposition_declare("step_paused", "Whether the step is out of its schedule.");
    for (step = steps; step < end; step++)
        of_step("step_paused", step, "", !strcmp(step->state, "paused"));
    exposition_declare("step_threads", "The step's threads on this node.");
    for (step = steps; step < end; step++)
        of_step("step_threads", step, "", step->threads);
    exposition_declare("step_flips_total", "Flips between the step's levels.");
    for (step = steps; step < end; step++)
        of_step("step_flips_total", step, "", (double)step->flip_count);
    exposition_declare("step_lateness_seconds",
                       "The worst lateness among the step's last 256 flips.");
    for (step = steps; step < end; step++)
        of_step("step_lateness_seconds", step, "", seconds(survey_lateness(step).max_ns));
    exposition_declare("step_rescues_total",
                       "How often the step has yielded to system work that it waited for.");
    for (step = steps; step < end; step++)
        of_step("step_rescues_total", step, "", (double)step->details.rescues.count);
    exposition_declare("step_held_up_seconds_total",
                       "The time that the step has waited for such work to start.");
    for (step = steps; step < end; step++)
        of_step("step_held_up_seconds_total", step, "", seconds(step->details.rescues.held_up_ns));
    exposition_declare("step_windows_total", "The windows that the step has had.");
    for (step = steps; step < end; step++)
        of_step("step_windows_total", step, "", (double)step->details.windows.count);
    exposition_declare("step_window_seconds_total",
                       "How long those windows have really been open.");
    for (step = steps; step < end; step++)
        of_step("step_window_seconds_total", step, "", seconds(step->details.windows.total_ns));
    exposition_declare("step_windows_overflowed_total",
                       "Those that were too short for the waiting work.");
    for (step = steps; step < end; step++)
        of_step("step_windows_overflowed_total", step, "",
                (double)step->details.windows.overflowed);
    exposition_declare(
        "step_seconds_total",
        "The time that the step has spent in each state, with windows at their nominal length.");
    for (step = steps; step < end; step++)
        for (int use = 0; use < WIRE_USES; use++)
            of_step("step_seconds_total", step, exposition_state(use),
                    seconds(step->spent_ns[use]));
    exposition_declare(
        "step_paused_seconds_total",
        "The time that the step has been out of its schedule, for each cause that it has had.");
    for (step = steps; step < end; step++)
        print_pauses(step);
    print_noise(steps, end);
}

void metrics_print(const struct survey *survey, bool answered)
{
    const struct wire_node *node = &survey->node;

    of_node("off", "Whether cosched off holds on this node.", survey->off.thrown);
    of_node("daemon_up", "Whether coschedd runs and answers.", answered && survey->fd >= 0);
    of_node("daemon_silent", "Whether coschedd runs and does not answer.", !answered);
    counters_print();
    if (!answered)
        return;
    of_node("steps", "Steps that have joined coschedd.", (double)survey->step_count);
    if (*node->source || *survey->clock_failure.text)
        of_node("clock_synchronized",
                "Whether the clock is good enough to favor a job, as it was last measured.",
                node->synchronized);
    if (*node->source)
        of_node("clock_offset_seconds", "The system clock less grid time.",
                seconds(node->offset_ns));
    if (*node->source && node->error_ns != INT64_MAX)
        of_node("clock_error_seconds", "The bound on the error of grid time.",
                seconds(node->error_ns));
    if (survey->step_count)
        print_steps(survey->steps, survey->steps + survey->step_count);
}
