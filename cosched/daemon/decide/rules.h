/* The parts of decide(), in the order in which it calls them. */
#pragma once

#include "cosched/daemon/decide/plan.h"

/* Samples that show more than a burst, such as a library's threads have as they start. */
#define STEADY_SAMPLES 3

#define LINGER_NS (500 * NS_PER_US) /* the least that a rescue lasts, and a turn */
#define PATIENCE_NS (8 * NS_PER_MS) /* with a blocked thread, at first */
#define SURVEY_NS (50 * NS_PER_MS)  /* between two, while a step stands aside */
#define HELD_UP_WEIGHT 4            /* against time in rescues, in which the job may still run */

static inline struct named_task name_task(const struct queued *queued)
{
    struct named_task named = {.tid = queued->task.tid};

    __builtin_memcpy(named.name, queued->task.name, sizeof(named.name) - 1);
    return named;
}

/* services.c: what the steps need of the clerk. */
void services_review(struct plan *plan, const struct facts *facts);
void services_note_step(struct plan *plan, const struct facts *facts);
bool services_observer_is_changing(const struct plan *plan, const struct facts *facts);
bool services_keep_waiting(const struct plan *plan, const struct facts *facts,
                           const struct step *step);

/* roles.c */
void roles_review(struct step_plan *step, int64_t now_ns);
void roles_count(struct step_plan *step);

/* places.c, homes.c and balancing.c */
void places_review(struct plan *plan, const struct facts *facts, struct step_plan *step);
void places_count_occupants(struct occupancy *occupancy, const struct plan *plan,
                            const struct facts *facts, const struct place *newcomer);
int places_count(const struct admission *terms, const cpu_set_t *cpus);
void homes_prepare(struct plan *plan, const struct facts *facts, struct step_plan *step);
void balancing_review(struct step_plan *step);

/* ranges.c. A binding that the job has made is a thread's range, and is never widened. */
void ranges_follow(struct step_plan *step, const struct facts *facts);
bool range_is_ours(const struct place *place);
const cpu_set_t *range_of(const struct place *place);
void range_give(struct step_plan *step, struct place *place, cpu_set_t cpus);
void range_widen(struct step_plan *step, struct place *place, int64_t now_ns);

/* crowding.c and clashes.c */
void crowding_review(struct plan *plan, const struct facts *facts);
void clashes_review(struct plan *plan, const struct facts *facts);

/* waits.c and neighbours.c, for each look */
void waits_review(struct plan *plan, const struct facts *facts);
void neighbours_review(struct plan *plan, const struct facts *facts);

/* starvation.c and aside.c. The reviews are for each survey. */
void starvation_review(struct plan *plan, const struct facts *facts);
void aside_review(struct plan *plan, const struct facts *facts);
void aside_begin(struct step_plan *step, struct named_task task, int64_t now_ns);
void aside_note_loss(struct step_plan *step, int64_t lost_ns, int64_t now_ns);
bool aside_is_too_much(struct loss *loss, int64_t lost_ns, int64_t now_ns);

/* trial.c. The second and third come before the steps' standings, and the last after them. */
void trial_prepare_plan(struct step_plan *step, const struct facts *facts);
void trial_follow_blocks(struct step_plan *step, const struct facts *facts);
void trial_follow_leaders(struct plan *plan, const struct facts *facts);
void trial_review_rest(struct plan *plan, const struct facts *facts);

/* pauses.c */
void pauses_review(struct step_plan *step, const struct plan *plan, const struct facts *facts);
void hold_extend(struct hold *hold, int64_t now_ns, int64_t shortest_ns);

/* backlog.c and holding.c, for each look */
void backlog_review(struct step_plan *step, struct plan *plan, const struct facts *facts);
void holding_review(struct step_plan *step, struct plan *plan, const struct facts *facts);
bool holding_is_for(const struct admission *terms);
bool holding_is_allowed(const struct step_plan *step, const struct facts *facts);
bool holding_accounts_for(const struct step_plan *step, const struct facts *facts,
                          const struct queued *late);

/* spreading.c, for each pass */
void spreading_review(struct step_plan *step, struct plan *plan, const struct facts *facts);

/* standing.c */
void standing_review(struct step_plan *step, struct plan *plan, const struct facts *facts);
void standing_weigh(struct step_plan *step, int64_t now_ns);

/* Whether it holds its CPUs just now, and its class lets it give them up for a rescue. */
bool standing_may_yield(const struct step_plan *step);

/* reasons.c: why a task should have a CPU, and from when. */
struct rescue_reason {
    enum rescue_rule rule;
    int64_t due_ns;
};
#define NOT_BLOCKED INT64_MAX /* in place of when a favored step's blocked thread is overdue */
int64_t reasons_find_overdue_time(const struct plan *plan, const struct facts *facts);
struct rescue_reason reasons_find(const struct plan *plan, int64_t overdue_ns,
                                  const struct queued *queued, int64_t now_ns);
bool reasons_is_proven(const struct task_memo *memo, int64_t now_ns);

/* rescue.c and turns.c. These may bring the next look forward. */
void rescue_follow_standings(struct plan *plan, const struct facts *facts);
void rescue_look(struct plan *plan, const struct facts *facts);
void turns_look(struct plan *plan, const struct facts *facts);
void rescue_drop(struct plan *plan, const struct facts *facts, const struct step_plan *leaving);

/* timetable.c */
int64_t timetable_until_window(const struct step_plan *step, int64_t grid_ns);
void timetable_begin(struct timetable *timetable, const struct facts *facts);
void timetable_finish(struct plan *plan, const struct facts *facts);
