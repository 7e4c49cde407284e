/* Why a step is paused, in words. */
#include "cosched/daemon/serve/parts.h"
#include "cosched/linux/disclosure.h"

static struct problem describe_crowd(const struct crowd *crowd)
{
    struct problem list = {""}, cause;

    for (int i = 0; i < CROWD_NAMES && crowd->named[i].count; i++) {
        problem_set(&cause, "%d named %s", crowd->named[i].count, crowd->named[i].name);
        problem_append(&list, ", ", cause.text);
    }
    if (crowd->others)
        problem_set(&list, "%s, %d more", list.text, crowd->others);
    if (crowd->strangers)
        problem_set(&list, "%s, %d of other steps", list.text, crowd->strangers);
    problem_set(&cause,
                "the step has more busy threads than CPUs, so they take turns as in any job (on %d "
                "CPU%s: %s)",
                crowd->cpus, crowd->cpus == 1 ? "" : "s", list.text);
    return cause;
}

struct problem pause_cause(const struct step_plan *step, enum wire_pause pause,
                           const struct facts *facts)
{
    const struct job_class *class = &step->step->terms.class;
    const struct off_switch *off = &step->step->off;
    const struct pauses *pauses = &step->pauses;
    uid_t viewer = step->step->terms.uid;
    struct problem cause = {""};

    switch (pause) {
    case PAUSE_OFF:
        problem_set(&cause, "co-scheduling is switched off %s%s%s%s",
                    off->job_id ? "for this job" : "on this node", *off->reason ? " (" : "",
                    off->reason, *off->reason ? ")" : "");
        break;
    case PAUSE_BLIND:
        problem_set(&cause, "%s",
                    *facts->attaching.failure.text ? facts->attaching.failure.text
                                                   : "the observer is being attached");
        break;
    case PAUSE_DENIED:
        problem_set(&cause, "the kernel refuses the level %s to one of the step's threads",
                    level_format(class->favored).text);
        break;
    case PAUSE_STEPD_STOPPED:
        problem_set(&cause, "slurmstepd is stopped");
        break;
    case PAUSE_DISPLACED:
        problem_set(&cause, "a step with another schedule has these CPUs");
        break;
    case PAUSE_TOO_MANY:
        problem_set(&cause, "too many threads (at most %d a step and %d a node)", STEP_MAX_THREADS,
                    JOURNAL_THREADS);
        break;
    case PAUSE_COSTLY:
        /* Real-time classes flip twice in each second, however long their period is. */
        problem_set(&cause, "flipping %zu threads takes over %d%% of the period of %s (%s)",
                    pauses->costly_threads, FLIP_BUDGET_PERCENT,
                    duration_format(class->schedule.period_ns).text,
                    class->schedule.period_ns < NS_PER_S ? "use a class with a longer period"
                                                         : "use fewer threads");
        break;
    case PAUSE_CLOCK:
        cause = grid_trouble(&facts->grid);
        break;
    case PAUSE_STARVATION:
        problem_set(&cause, "the work of %s (thread %d) has overflowed every window for %d s",
                    disclose_name(viewer, pauses->starved.tid, pauses->starved.name),
                    pauses->starved.tid, (int)(pauses->starved_ns / NS_PER_S));
        break;
    case PAUSE_HELD_UP:
        problem_set(&cause, "the job keeps waiting for %s, which its own priority holds up (%s)",
                    disclose_name(viewer, pauses->held_up_by.tid, pauses->held_up_by.name),
                    class->rescue ? "detach around that work, or have the task named in Protect"
                                  : "use a class with Rescue=yes, or detach around that work");
        break;
    case PAUSE_CHURN:
        problem_set(&cause,
                    "the step makes over %d threads or processes a second, as nested OpenMP and "
                    "shell loops do, and following them would slow it",
                    BIRTHS_A_SECOND);
        break;
    case PAUSE_CROWDED:
        if (facts->now_ns < pauses->crowded.until_ns)
            return describe_crowd(&pauses->crowd);
        problem_set(&cause,
                    "the step's threads keep waiting for a CPU behind %s%s, which may be spinning "
                    "for them, so they take turns as in any job",
                    *pauses->spinner.name ? "its thread " : "another step's thread",
                    pauses->spinner.name);
        break;
    case PAUSE_NEIGHBOUR:
        problem_set(&cause, "another job wants CPU %d, which it shares with this step",
                    pauses->shared_cpu);
        break;
    case PAUSE_SUSPENDED:
        problem_set(&cause, "the step is suspended");
        break;
    case PAUSE_TRIAL:
        problem_set(&cause, "its trial has the class switched off for this block");
        break;
    default:
        break;
    }
    return cause;
}
