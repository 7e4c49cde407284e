#include "cosched/daemon/notices.h"

#include "cosched/daemon/log.h"
#include "cosched/wire/wire.h"

#include <stdio.h>

#define COLD_CLOCK_PATIENCE_NS (20 * NS_PER_S)
#define PATIENCE_NS NS_PER_S
#define MAX_OUTAGES_TOLD 3

static struct problem starvation_cause(const struct step *step)
{
    struct problem cause;

    problem_set(&cause, "the work of %s (thread %d) has overflowed every window for %d s",
                step->starved.name, step->starved.tid, (int)(step->starved.awake_ns / NS_PER_S));
    return cause;
}

struct problem notices_pause_cause(const struct step *step, struct grid *grid)
{
    const struct job_class *class = &step->admission.class;
    struct problem cause = {""};

    switch (step->pause) {
    case PAUSE_OFF:
        problem_set(&cause, "co-scheduling is switched off %s%s%s%s",
                    step->off.job_id ? "for this job" : "on this node",
                    *step->off.reason ? " (" : "", step->off.reason, *step->off.reason ? ")" : "");
        break;
    case PAUSE_DENIED:
        problem_set(&cause, "the kernel refuses the level %s to one of the step's threads",
                    level_format(class->favored).text);
        break;
    case PAUSE_STEPD_STOPPED:
        problem_set(&cause, "slurmstepd is stopped");
        break;
    case PAUSE_DISPLACED:
        problem_set(&cause, "a step of the job has another schedule on these CPUs");
        break;
    case PAUSE_TOO_MANY:
        problem_set(&cause,
                    "too many threads (at most %d a step and %d a node, each with a descriptor)",
                    ROSTER_MAX_THREADS, JOURNAL_THREADS);
        break;
    case PAUSE_COSTLY:
        problem_set(&cause,
                    "flipping %zu threads takes over 5%% of the period of %s (use a class "
                    "with a longer period)",
                    step->costly_threads, duration_format(class->schedule.period_ns).text);
        break;
    case PAUSE_CLOCK:
        cause = grid_trouble(grid);
        break;
    case PAUSE_STARVATION:
        cause = starvation_cause(step);
        break;
    case PAUSE_CROWDED:
        problem_set(&cause, "more busy threads than CPUs, which real-time priority would hang");
        break;
    default:
        break;
    }
    return cause;
}

static void tell(const struct step *step, const char *cause, const char *outcome)
{
    struct problem line;

    problem_set(&line, "%s; %s", cause, outcome);
    wire_send_word(step->fd, WIRE_NOTICE, WIRE_BLAME_NODE, line.text);
    log_line(LOG_NOTICE, "step %s: %s", step->label, line.text);
}

static bool out_of_patience(const struct step *step, const struct grid *grid)
{
    if (step->pause == PAUSE_CLOCK)
        return step->ever_joined ||
               step->paused_ns[PAUSE_CLOCK] >
                   (grid->reading.settling ? COLD_CLOCK_PATIENCE_NS : 2 * PATIENCE_NS);
    return step->pause != PAUSE_CROWDED || step->paused_ns[PAUSE_CROWDED] > PATIENCE_NS;
}

static enum wire_advice advise(const struct step *step)
{
    if (!step->admission.class.balance || step->off.thrown)
        return WIRE_ADVISE_NOTHING;
    /* What a launcher will start is not known, and yielding to nobody costs little. */
    if (step->shares_cpus || step->admission.flags & WIRE_BINDS_ITSELF)
        return WIRE_ADVISE_YIELD;
    return step->shares_cores ? WIRE_ADVISE_SLEEP : WIRE_ADVISE_NOTHING;
}

static void review_isolation(struct step *step)
{
    struct problem cause;

    if (step->told_isolation || !step->admission.class.measures || step->off.thrown)
        return;
    if (!step->isolated) {
        problem_set(&cause, "SystemCpus=%s leaves no CPU to spare beside the job's",
                    step->admission.policy.system_cpus);
        tell(step, cause.text, "the step is co-scheduled without isolation");
    } else if (step->isolation_undone) {
        tell(step, "another program, such as irqbalance, moves interrupts back to the job's CPUs",
             "they are moved again every few seconds");
    }
    step->told_isolation = !step->isolated || step->isolation_undone;
}

static bool give_verdict(struct step *step, struct grid *grid)
{
    if ((step->pause == PAUSE_CLOCK || step->pause == PAUSE_OFF) &&
        (step->admission.flags & WIRE_STRICT)) {
        if (!out_of_patience(step, grid))
            return true;
        admission_refuse(step->fd, step->admission.job_id, WIRE_BLAME_NODE,
                         notices_pause_cause(step, grid).text);
        return false;
    }
    step->answered = true;
    tally_start(&step->tally, &step->admission.class.schedule, grid_read(grid));
    struct wire_word verdict = {wire_header(WIRE_ADMITTED), .advice = (int16_t)advise(step)};
    wire_send(step->fd, &verdict, sizeof(verdict));
    log_line(LOG_INFO, "step %s of uid %u joins class %s", step->label, step->admission.uid,
             step->admission.class.name);
    return true;
}

static void review_bar(struct step *step, enum bar bar, bool barred, const char *cause)
{
    if (barred && !(step->told_bars & 1U << bar)) {
        step->told_bars |= 1U << bar;
        tell(step, cause, "it runs normally");
    }
}

bool notices_review(struct step *step, struct grid *grid)
{
    int64_t elapsed_ns = grid->now.monotonic_ns - step->reviewed_ns;

    step->paused_ns[step->pause] += elapsed_ns;
    step->reviewed_ns = grid->now.monotonic_ns;
    if (!step->answered && !give_verdict(step, grid))
        return false;
    if (!step->answered)
        return true;
    if (step->pause != PAUSE_OFF && step->told_pauses & 1U << PAUSE_OFF) {
        tell(step, "co-scheduling is switched on again", "the step rejoins");
        step->told_pauses &= ~(1U << PAUSE_OFF);
    }

    if (!step->pause && (step->told_pauses & 1U << PAUSE_CLOCK) &&
        step->clock_outages < MAX_OUTAGES_TOLD) {
        tell(step, "the clock is good", "the step is co-scheduled");
        step->told_pauses &= ~(1U << PAUSE_CLOCK);
        step->clock_outages++;
    }
    /* The user has asked for a step with another schedule, and needs no word on that. */
    if (step->pause && step->pause != PAUSE_DISPLACED && !(step->told_pauses & 1U << step->pause) &&
        out_of_patience(step, grid)) {
        step->told_pauses |= 1U << step->pause;
        snprintf(step->tally.cause, sizeof(step->tally.cause), "%s",
                 notices_pause_cause(step, grid).text);
        tell(step, step->tally.cause,
             step->pause == PAUSE_OFF ? "the step runs normally while this lasts"
                                      : "the step is not favored while this lasts");
    }

    if (step->starved.tid && !step->pause && !step->told_starvation) {
        step->told_starvation = true;
        tell(step, starvation_cause(step).text, "it needs a lower Duty, or a place in Protect");
    }

    review_isolation(step);

    struct census census = roster_census(&step->roster);
    /* hwloc visits every CPU for a moment when MPI starts, and may wait there for a window. */
    step->strayed_ns = census.strayed ? step->strayed_ns + elapsed_ns : 0;
    review_bar(step, BAR_STRAYED, step->strayed_ns > 2 * PATIENCE_NS,
               "a thread has moved to CPUs that the step did not start with");
    review_bar(
        step, BAR_REALTIME_LIMIT, census.limited,
        "a process has a finite RLIMIT_RTTIME, for which the kernel would kill it (see ulimit -R)");
    return true;
}

void notices_end(struct step *step, struct grid *grid)
{
    bool just_cold = grid->reading.settling && !*grid->ptp4l_trouble.text;

    if (step->answered && !step->ever_joined && !step->told_pauses && step->pause == PAUSE_CLOCK)
        tell(step,
             just_cold ? "the step ended before the clock's first measurement"
                       : grid_trouble(grid).text,
             "the step ran normally");
}
