/* When to wake next, and for what. A steady step is looked at only at its flips and in windows. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/decide/decide.h"
#include "cosched/daemon/decide/rules.h"

#define LONGEST_LEAD_NS (100 * NS_PER_US)
#define REVIEW_NS (50 * NS_PER_MS)
#define EFFORTS_NS (150 * NS_PER_MS)
#define COLD_POLL_NS (200 * NS_PER_MS)
#define POLL_NS NS_PER_S
#define BEFORE_THE_SECOND_NS (50 * NS_PER_MS) /* where other steps have a window, and no flip */
#define WAIT_FOR_A_WINDOW_NS (100 * NS_PER_MS)

/* So that all nodes are disturbed at once. With a margin, lest an early timer fire again. */
static int64_t next_on_grid(const struct facts *facts, int64_t interval_ns)
{
    int64_t margin_ns = interval_ns / 10, grid_ns = facts->grid_ns + BEFORE_THE_SECOND_NS;

    return facts->now_ns + margin_ns + interval_ns - (grid_ns + margin_ns) % interval_ns;
}

static void bring_forward(int64_t *due_ns, int64_t at_ns)
{
    *due_ns = ns_least(*due_ns, at_ns);
}

void timetable_begin(struct timetable *timetable, const struct facts *facts)
{
    const struct agenda *agenda = &facts->agenda;

    if (agenda->looks || (!agenda->flips && !facts_tell_states(facts)))
        timetable->look_ns = INT64_MAX;
    if (agenda->surveys || (!agenda->flips && !facts_tell_states(facts)))
        timetable->survey_ns = INT64_MAX;
    if (agenda->reviews)
        timetable->review_ns = INT64_MAX;
    if (agenda->reads_efforts)
        timetable->efforts_ns = INT64_MAX;
    if (agenda->audits)
        timetable->audited_ns = facts->now_ns;
    timetable->checks &= !agenda->checks;
    timetable->audits &= !agenda->audits;
}

static void plan_flip(struct timetable *timetable, const struct step_plan *step)
{
    int64_t at_ns = step->trial.next_ns;

    if (plan_is_interrupted(step))
        return;
    if (step->foreseen.favored)
        at_ns =
            ns_least(at_ns, step->phase.next_ns + step->foreseen.end_ns - step->foreseen.start_ns);
    else if (!step->pauses.now)
        at_ns = ns_least(at_ns, ns_least(windows_next(&step->windows), step->phase.next_ns));
    if (at_ns == INT64_MAX)
        return;
    /* Waking takes tens of microseconds, and differs between nodes; spinning does not. */
    int64_t lead_ns = step->step->terms.class.schedule.period_ns / 2000;
    bring_forward(&timetable->boundary_ns, at_ns);
    bring_forward(&timetable->flip_ns, at_ns - ns_least(lead_ns, LONGEST_LEAD_NS));
}

int64_t timetable_until_window(const struct step_plan *step, int64_t grid_ns)
{
    const struct job_class *class = &step->step->terms.class;
    struct span window = schedule_span(&class->schedule, grid_ns);

    return (class->elastic
                ? elastic_next_opening(&class->schedule, step->windows.totals.floor_ns, grid_ns)
                : schedule_span(&class->schedule, window.end_ns).end_ns) -
           grid_ns;
}

/* A flip does nothing else, so what goes with it follows at once. */
static void follow_standing(struct timetable *timetable, const struct step_plan *step,
                            const struct facts *facts)
{
    int64_t now_ns = facts->now_ns;

    if (step->standing_since_ns != now_ns)
        return;
    if (step->standing != STANDING_OUT || step->windows.ended_ns)
        timetable->look_ns = now_ns;
    if (step->standing == STANDING_WINDOW || step->step->terms.flags & WIRE_REPORT)
        timetable->review_ns = now_ns;
    if (step->standing != STANDING_WINDOW)
        return;
    timetable->checks = true;
    timetable->audits |= now_ns + timetable_until_window(step, facts->grid_ns) >
                         timetable->audited_ns + POLL_NS + WAIT_FOR_A_WINDOW_NS / 2;
}

static bool is_steady(const struct step_plan *step, const struct facts *facts)
{
    const struct census *census = &step->census;
    bool has_silent_helpers = census->busy < census->threads &&
                              cpus_overlap(&step->step->terms.cpus, &facts->observer.tickless);

    /* A request or a poll ends these, and another step may have the CPUs meanwhile. */
    if (step_is_dormant(step->step) || step_is_watched(step->step) || plan_is_at_rest(step) ||
        step->pauses.now == PAUSE_DISPLACED)
        return !step->step->wants_list;
    return !plan_is_interrupted(step) && !census->unsettled && !census->strayed &&
           !step->step->wants_list && !step->step->has_renames && !has_silent_helpers &&
           (!step->placing.places || step->placing.changes_reviewed == step->changes);
}

static void plan_step(struct timetable *timetable, const struct step_plan *step,
                      const struct facts *facts)
{
    plan_flip(timetable, step);
    follow_standing(timetable, step, facts);
    if (step->step->terms.class.elastic && step->windows.opened_ns)
        bring_forward(&timetable->look_ns, step->windows.look_ns);
    if (!is_steady(step, facts) ||
        (facts->rests && !plan_is_at_rest(step) && !step_is_dormant(step->step)))
        bring_forward(&timetable->review_ns, next_on_grid(facts, REVIEW_NS));
    if (step->standing == STANDING_WINDOW && step->full_weight_until_ns > facts->now_ns &&
        !step->census.detached)
        bring_forward(&timetable->review_ns, step->full_weight_until_ns);
    if (plan_needs_surveys(step))
        bring_forward(&timetable->survey_ns, next_on_grid(facts, SURVEY_NS));
    if (step->step->reporter_count && !step->step->is_suspended)
        bring_forward(&timetable->efforts_ns, next_on_grid(facts, EFFORTS_NS));
    /* A flip does not tell the observer whether to follow births. */
    if (facts->agenda.flips && step->trial.blocks.unit_ns && step->changes != step->changes_counted)
        timetable->soon = true;
    if (step->step->is_listing || (step->follows_births && step->step->was_unfollowed) ||
        step->placing.is_behind)
        timetable->soon = true;
}

/* A poll that is due in the next favored span comes at the end of this window instead. */
static void poll_before_span(struct timetable *timetable, const struct step_plan *step,
                             const struct facts *facts)
{
    int64_t last_ns = step->phase.next_ns - WAIT_FOR_A_WINDOW_NS / 2;

    if (step->standing == STANDING_WINDOW && last_ns > facts->now_ns &&
        facts->now_ns + timetable_until_window(step, facts->grid_ns) > timetable->poll_ns)
        bring_forward(&timetable->poll_ns, last_ns);
}

void timetable_finish(struct plan *plan, const struct facts *facts)
{
    struct timetable *timetable = &plan->timetable;
    bool has_windows = false, is_in_window = false, awaits_clock = !facts->step_count;

    timetable->flip_ns = timetable->boundary_ns = INT64_MAX;
    timetable->soon = facts->sees && facts->stalls.cpus_left;
    FOR_EACH_STEP (step, facts) {
        const struct step_plan *each = plan->steps[step->slot];
        plan_step(timetable, each, facts);
        has_windows |= !each->pauses.now && schedule_flips(&step->terms.class.schedule);
        is_in_window |= each->standing == STANDING_WINDOW;
        awaits_clock |= each->pauses.now == PAUSE_CLOCK;
    }
    /* Steps on other CPUs may have windows that never meet, so one window is enough. */
    timetable->awaits_window = has_windows && !is_in_window;
    if (facts->agenda.polls)
        timetable->poll_ns = has_windows ? facts->now_ns + POLL_NS + WAIT_FOR_A_WINDOW_NS
                                         : next_on_grid(facts, POLL_NS);
    FOR_EACH_STEP (step, facts)
        poll_before_span(timetable, plan->steps[step->slot], facts);
    if (awaits_clock && facts->grid.source && facts->grid.reading.error_ns == CLOCKSYNC_UNBOUNDED)
        bring_forward(&timetable->poll_ns, next_on_grid(facts, COLD_POLL_NS));
}

struct agenda decide_agenda(const struct plan *plan, int64_t now_ns)
{
    const struct timetable *timetable = &plan->timetable;
    bool polls = now_ns >= timetable->poll_ns;
    bool audits =
        timetable->audits || (polls && !timetable->awaits_window &&
                              now_ns >= timetable->audited_ns + POLL_NS - WAIT_FOR_A_WINDOW_NS / 4);
    bool surveys = audits || now_ns >= timetable->survey_ns;

    return (struct agenda){.looks = surveys || now_ns >= timetable->look_ns,
                           .surveys = surveys,
                           .reviews = audits || now_ns >= timetable->review_ns,
                           .checks = audits || timetable->checks,
                           .polls = audits || polls,
                           .audits = audits,
                           .reads_efforts = now_ns >= timetable->efforts_ns,
                           .reads_stalls = audits,
                           .reads_steal = audits};
}

int64_t decide_next_pass(const struct plan *plan)
{
    const struct timetable *timetable = &plan->timetable;
    int64_t look_ns = ns_least(timetable->look_ns, timetable->survey_ns);

    return timetable->soon ? 0
                           : ns_least(ns_least(look_ns, timetable->review_ns),
                                      ns_least(timetable->efforts_ns, timetable->poll_ns));
}
