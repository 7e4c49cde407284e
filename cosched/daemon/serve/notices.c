/* What a step's user is told, and when. */
#include "cosched/daemon/serve/parts.h"
#include "cosched/linux/log.h"

#include <stdio.h>

#define COLD_CLOCK_PATIENCE_NS (20 * NS_PER_S)
#define PATIENCE_NS NS_PER_S
#define MAX_OUTAGES_TOLD 3

static void tell(const struct step_books *step, const char *cause, const char *outcome)
{
    struct problem line;

    problem_set(&line, "%s%s%s", cause, *outcome ? "; " : "", outcome);
    wire_send_word(step->plugin, WIRE_NOTICE, WIRE_BLAME_NODE, line.text);
    log_line(LOG_NOTICE, "step %s: %s", step->step->label, line.text);
}

static void keep_cause(struct step_books *step, const char *cause)
{
    snprintf(step->totals.tally.cause, sizeof(step->totals.tally.cause), "%s", cause);
}

static void tell_exemption(struct step_books *step, const char *cause)
{
    keep_cause(step, cause);
    snprintf(step->totals.tally.exemption, sizeof(step->totals.tally.exemption), "%s", cause);
    tell(step, cause, "it runs normally");
}

static bool first_time(bool *told, bool due)
{
    return due && !*told && (*told = true);
}

void notices_pass_time(struct step_books *step, int64_t now_ns)
{
    struct notices *notices = &step->notices;
    int64_t elapsed_ns = notices->reviewed_ns ? now_ns - notices->reviewed_ns : 0;

    /* A steady step may have gone for a second without a pass, and was not paused meanwhile. */
    notices->paused_ns[notices->pause] += elapsed_ns;
    notices->strayed_ns = !step->plan->census.strayed ? 0
                          : notices->strayed_ns       ? notices->strayed_ns + elapsed_ns
                                                      : 1;
    notices->has_joined |= !plan_is_interrupted(step->plan);
    notices->pause = step->plan->pauses.now;
    notices->reviewed_ns = now_ns;
}

/* Whether the present pause has lasted long enough to be told. */
bool notices_are_out_of_patience(const struct step_books *step, const struct facts *facts)
{
    const struct notices *notices = &step->notices;
    enum wire_pause pause = notices->pause;

    if (pause == PAUSE_CLOCK)
        return notices->has_joined ||
               notices->paused_ns[PAUSE_CLOCK] >
                   (facts->grid.reading.settling ? COLD_CLOCK_PATIENCE_NS : 2 * PATIENCE_NS);
    if (pause == PAUSE_BLIND)
        return *facts->attaching.failure.text;
    return (pause != PAUSE_CROWDED && pause != PAUSE_CHURN && pause != PAUSE_HELD_UP) ||
           notices->paused_ns[pause] > PATIENCE_NS;
}

static void review_pause(struct step_books *step, const struct facts *facts, enum wire_pause pause)
{
    struct notices *notices = &step->notices;

    if (pause && !*step->totals.tally.cause)
        keep_cause(step, pause_cause(step->plan, pause, facts).text);
    if (pause != PAUSE_OFF && notices->told_pauses & 1U << PAUSE_OFF) {
        tell(step, "co-scheduling is switched on again", "the step rejoins");
        notices->told_pauses &= ~(1U << PAUSE_OFF);
    }
    if (!pause && (notices->told_pauses & 1U << PAUSE_CLOCK) &&
        notices->clock_outages < MAX_OUTAGES_TOLD) {
        tell(step, "the clock is good", "the step is co-scheduled");
        notices->told_pauses &= ~(1U << PAUSE_CLOCK);
        notices->clock_outages++;
    }
    /* The user has asked for a step with another schedule, and Slurm tells of a suspension. */
    if (pause && pause != PAUSE_DISPLACED && pause != PAUSE_SUSPENDED &&
        !(notices->told_pauses & 1U << pause) && notices_are_out_of_patience(step, facts)) {
        struct problem cause = pause_cause(step->plan, pause, facts);
        notices->told_pauses |= 1U << pause;
        keep_cause(step, cause.text);
        tell(step, cause.text,
             pause == PAUSE_OFF ? "the step runs normally while this lasts"
                                : "the step is not favored while this lasts");
    }
}

static void review_isolation(struct step_books *step)
{
    const struct admission *terms = &step->step->terms;
    struct problem cause;

    if (!step->plan->placing.isolation.measures) {
        problem_set(&cause, "SystemCpus=%s leaves no CPU to spare beside the job's",
                    terms->policy.system_cpus);
        tell(step, cause.text, "the step is co-scheduled without isolation");
    } else {
        tell(step, "another program, such as irqbalance, moves interrupts back to the job's CPUs",
             "they are moved again every few seconds");
    }
}

void notices_review(struct step_books *step, const struct facts *facts)
{
    struct notices *notices = &step->notices;
    const struct step_plan *plan = step->plan;
    enum wire_pause pause = plan_is_interrupted(plan) ? plan->pauses.now : PAUSE_NONE;

    review_pause(step, facts, pause);
    if (first_time(&notices->told_old_clock, notices->has_old_clock))
        tell(step, "the policy's clock has changed while other steps run here",
             "this step follows the clock that they have");
    if (first_time(&notices->told_starvation,
                   plan->pauses.starved.tid && !plan->pauses.is_only_held && !pause))
        tell(step, pause_cause(plan, PAUSE_STARVATION, facts).text,
             "it needs a lower Duty, or a place in Protect");
    if (first_time(&notices->told_isolation,
                   step->step->terms.class.measures && pause != PAUSE_OFF &&
                       (!plan->placing.isolation.measures || notices->has_lost_interrupts)))
        review_isolation(step);
    /* hwloc visits every CPU for a moment when MPI starts, and may wait there for a window. */
    if (first_time(&notices->told_strayed, notices->strayed_ns > 2 * PATIENCE_NS))
        tell_exemption(step, "a thread has moved to CPUs that the step did not start with");
    if (first_time(&notices->told_limited, plan->census.limited))
        tell_exemption(step,
                       "a process has a finite RLIMIT_RTTIME, for which the kernel would kill "
                       "it (see ulimit -R)");
}

/* A step that ends without ever having joined is told why. */
void notices_end(const struct step_books *step, const struct facts *facts)
{
    const struct grid *grid = &facts->grid;
    bool is_just_cold = grid->reading.settling && !*grid->ptp4l_trouble.text;

    if (!step->notices.has_joined && !step->notices.told_pauses &&
        step->plan->pauses.now == PAUSE_CLOCK)
        tell(step,
             is_just_cold ? "the step ended before the clock's first measurement"
                          : grid_trouble(grid).text,
             "the step ran normally");
}
