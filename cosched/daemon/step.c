#include "cosched/daemon/step.h"

#include "cosched/daemon/accounting.h"
#include "cosched/daemon/injector.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_SCAN_NS (20 * NS_PER_MS)
#define FLIP_BUDGET_PERCENT 5
#define SLOW_FLIPS_TO_PAUSE 6 /* one may be an accident */
#define SHORTEST_HOLD_NS (100 * NS_PER_MS)
#define LONGEST_HOLD_NS (10 * NS_PER_S)

static struct journal_step *record_step(struct journal *journal, const struct admission *admission)
{
    for (struct journal_step *record = journal->steps; record < journal->steps + JOURNAL_STEPS;
         record++) {
        if (record->state != STEP_VACANT)
            continue;
        record->should_yield = false;
        record->class = admission->class;
        record->membership = admission->membership;
        record->cpu_cgroup = admission->cpu_cgroup;
        record->base = (struct setting){0};
        record->state = STEP_LIVE;
        return record;
    }
    return NULL;
}

static bool check_first_threads(struct roster *roster, struct problem *problem)
{
    if (roster->overflowed && !roster->count)
        return problem_set(problem, "coschedd has no room or descriptors left for more threads");
    if (!roster->count)
        return problem_set(problem, "the step's tasks are not to be found; the kernel needs "
                                    "CONFIG_SCHED_INFO and CONFIG_PROC_CHILDREN");
    return roster->unbound || roster_probe(roster) ||
           problem_set(problem,
                       "the kernel refuses the level %s: the step's CPU cgroup has no real-time "
                       "budget (give it a cpu.rt_runtime_us, keep Slurm off the cpu controller, or "
                       "boot with rt_group_sched=0)",
                       level_format(roster->crew.class->favored).text);
}

/* By the time of a rejoin the user may have ended the injector, and its id be another's. */
static bool raise_hard_noise(const struct step *step, struct problem *problem)
{
    return (step->admission.flags & (WIRE_HARD_NOISE | WIRE_REJOIN)) != WIRE_HARD_NOISE ||
           step->off.thrown || injector_raise(step->roster.journal, step->roster.record) ||
           problem_set(problem, "the kernel refuses real-time priority to the noise: %m");
}

struct step *step_create(const struct admission *admission, int fd, struct journal *journal,
                         const struct journal *previous, struct problem *problem)
{
    struct step *step = calloc(1, sizeof(*step));
    struct journal_step *record = step ? record_step(journal, admission) : NULL;

    if (!record) {
        problem_set(problem, "coschedd has no room for another step (at most %d)", JOURNAL_STEPS);
        free(step);
        return NULL;
    }
    step->fd = -1;
    step->admission = *admission;
    step->busy_cpus = admission->task_cpus;
    step->tally = admission->tally;
    step->reviewed_ns = step->tallied_ns = instant_now().monotonic_ns;
    if (admission->step_id == WIRE_BATCH_STEP)
        snprintf(step->label, sizeof(step->label), "%u.batch", admission->job_id);
    else
        snprintf(step->label, sizeof(step->label), "%u.%u", admission->job_id, admission->step_id);

    step->roster = (struct roster){
        .journal = journal,
        .record = record,
        .previous = admission->flags & WIRE_REJOIN ? previous : NULL,
        .crew = {.class = &step->admission.class, .cpus = admission->cpus},
        .first_state = admission->flags & WIRE_START_DETACHED ? WIRE_DETACHED : WIRE_ATTACHED,
    };
    struct off_switch of_node = switch_read(0);
    step_review_switch(step, &of_node);
    roster_scan(&step->roster, step->reviewed_ns + FIRST_SCAN_NS);
    if (!check_first_threads(&step->roster, problem) || !raise_hard_noise(step, problem)) {
        step_destroy(step);
        return NULL;
    }
    step->fd = fd;
    return step;
}

void step_destroy(struct step *step)
{
    injector_lower(step->roster.journal, step->roster.record);
    balancing_end(&step->balancing);
    roster_release(&step->roster);
    step->roster.record->state = STEP_ENDED;
    if (step->fd >= 0)
        close(step->fd);
    free(step);
}

static enum pause find_pause(struct step *step, const struct grid *grid)
{
    int64_t limit_ns = step->admission.policy.starvation_limit_ns;

    if (step->roster.count < step->costly_threads * 2 / 3)
        step->costly_threads = 0;

    if (step->off.thrown)
        return PAUSE_OFF;
    if (step->roster.crew.denied)
        return PAUSE_DENIED;
    if (step->stepd_stopped)
        return PAUSE_STEPD_STOPPED;
    if (step->displaced)
        return PAUSE_DISPLACED;
    if (step->roster.overflowed)
        return PAUSE_TOO_MANY;
    if (step->costly_threads)
        return PAUSE_COSTLY;
    if (!grid->gate.open && !(step->admission.flags & WIRE_ONE_NODE) &&
        schedule_flips(&step->admission.class.schedule))
        return PAUSE_CLOCK;
    if (limit_ns && step->starved.awake_ns >= limit_ns)
        return PAUSE_STARVATION;
    return grid->now.monotonic_ns < step->crowded_until_ns ? PAUSE_CROWDED : PAUSE_NONE;
}

static int32_t clamp(int64_t ns)
{
    return (int32_t)(ns > INT32_MAX ? INT32_MAX : ns < INT32_MIN ? INT32_MIN : ns);
}

static void count_flip(struct step *step, int64_t grid_ns, int64_t duration_ns)
{
    const struct schedule *schedule = &step->admission.class.schedule;
    const struct wire_flip *last = &step->flips[(step->flip_count - 1) % WIRE_MAX_FLIPS];
    int64_t pair_ns = duration_ns + (step->flip_count ? last->duration_ns : duration_ns);

    step->flips[step->flip_count++ % WIRE_MAX_FLIPS] = (struct wire_flip){
        step->phase.boundary_ns, clamp(grid_ns - step->phase.boundary_ns), clamp(duration_ns)};

    tally_flip(&step->tally, grid_ns - step->phase.boundary_ns);

    bool slow = pair_ns * schedule_flips_per_period(schedule) / 2 >
                schedule->period_ns * FLIP_BUDGET_PERCENT / 100;
    step->slow_flips = slow ? step->slow_flips + 1 : 0;
    if (step->slow_flips == SLOW_FLIPS_TO_PAUSE) {
        step->costly_threads = step->roster.count;
        step->slow_flips = 0;
    }
}

void step_advance(struct step *step, struct grid *grid)
{
    int64_t grid_ns = grid_read(grid), now_ns = grid->now.monotonic_ns;
    enum standing before = step->roster.crew.standing, standing = STANDING_OUT;

    accounting_book_time(step, now_ns);
    tally_clock(&step->tally, grid->reading.error_ns);
    phase_advance(&step->phase, &step->admission.class.schedule, grid_ns, now_ns);
    step->pause = find_pause(step, grid);
    if (!step->pause)
        standing = step->phase.favored ? STANDING_FAVORED : STANDING_WINDOW;
    if (standing == before)
        return;

    roster_set_standing(&step->roster, standing, now_ns);
    step->ended_standing = before;
    step->waits_due = true;
    step->ever_joined |= standing != STANDING_OUT;
    if (before != STANDING_OUT && standing != STANDING_OUT)
        count_flip(step, grid_ns, instant_now().monotonic_ns - now_ns);
}

void step_found_crowded(struct step *step, int64_t now_ns)
{
    if (now_ns - step->crowded_until_ns > LONGEST_HOLD_NS)
        step->crowded_hold_ns = SHORTEST_HOLD_NS;
    else if (now_ns >= step->crowded_until_ns && 2 * step->crowded_hold_ns < LONGEST_HOLD_NS)
        step->crowded_hold_ns *= 2;
    step->crowded_until_ns = now_ns + step->crowded_hold_ns;
}

bool step_review_yield(struct step *step, bool at_tick)
{
    struct roster *roster = &step->roster;
    bool was = roster->record->should_yield;
    bool may = roster->crew.standing == STANDING_WINDOW ||
               (roster->crew.standing == STANDING_FAVORED &&
                level_is_realtime(step->admission.class.favored));

    /* Whoever is out of the schedule would be weighed down with the group. */
    if (may && !step->just_detached && (at_tick || !was)) {
        struct census census = roster_census(roster);
        may = !census.detached && !census.strayed && !census.limited;
    }
    /* A process that detaches again and again should not cost a write each time. */
    roster->record->should_yield = may && !step->just_detached;
    if (at_tick)
        step->just_detached = false;
    return roster->record->should_yield != was;
}

void step_note_starvation(struct step *step, const struct starvation *starvation)
{
    const struct job_class *class = &step->admission.class;

    step->starved = (struct suspect){0};
    for (size_t i = 0; i < starvation->count && level_is_realtime(class->favored); i++) {
        const struct suspect *suspect = &starvation->suspects[i];
        if (suspect->starved && CPU_ISSET(suspect->cpu, &step->admission.cpus) &&
            suspect->awake_ns > 2 * class->schedule.period_ns &&
            suspect->awake_ns > step->starved.awake_ns)
            step->starved = *suspect;
    }
}

void step_check_stepd(struct step *step)
{
    struct task_status status;

    step->stepd_stopped = task_read_status(step->admission.membership.stepd, &status) &&
                          (status.state == 'T' || status.state == 't');
}

bool step_review_switch(struct step *step, const struct off_switch *of_node)
{
    bool was_thrown = step->off.thrown;

    step->off = of_node->thrown ? *of_node : switch_read(step->admission.job_id);
    if (step->off.thrown == was_thrown)
        return false;
    roster_set_unbound(&step->roster, step->off.thrown);
    injector_lower(step->roster.journal, step->roster.record);
    return true;
}
