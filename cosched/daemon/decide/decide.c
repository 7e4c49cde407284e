#include "cosched/daemon/decide/decide.h"
#include "cosched/daemon/decide/rules.h"

#include <stdlib.h>

bool decide_add_step(struct plan *plan, const struct facts *facts, const struct step *step)
{
    const struct admission *terms = &step->terms;
    struct step_plan *added = malloc(sizeof(*added));
    struct thread_plan *threads = calloc(STEP_MAX_THREADS, sizeof(*threads));
    bool places = class_places_threads(&terms->class);
    struct place *each = places ? calloc(STEP_MAX_THREADS, sizeof(*each)) : NULL;

    if (!added || !threads || (places && !each)) {
        free(added);
        free(threads);
        free(each);
        return false;
    }
    *added = (struct step_plan){step, threads, .windows = {.totals = terms->details.windows},
                                .waits = {.totals = terms->details.rescues},
                                .placing = {.places = each}};
    added->waits.totals.seen = true;
    added->holds_work = holding_is_for(terms);
    added->spreading.born_ns = facts->now_ns;
    trial_prepare_plan(added, facts);
    plan->steps[step->slot] = added;
    plan->has_other_steps = true;
    services_note_step(plan, facts);
    return true;
}

void decide_remove_step(struct plan *plan, const struct facts *facts, const struct step *step)
{
    struct step_plan *leaving = plan->steps[step->slot];

    rescue_drop(plan, facts, leaving);
    plan->steps[step->slot] = NULL;
    plan->has_other_steps = true;
    free(leaving->balancing.ranks);
    free(leaving->placing.places);
    free(leaving->threads);
    free(leaving);
}

static void review_threads(struct plan *plan, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts) {
        roles_review(plan->steps[step->slot], facts->now_ns);
        if (class_places_threads(&step->terms.class))
            ranges_follow(plan->steps[step->slot], facts);
    }
    FOR_EACH_STEP (step, facts) {
        struct step_plan *each = plan->steps[step->slot];
        if (step->is_listed && !each->placing.is_prepared)
            homes_prepare(plan, facts, each);
        if (class_places_threads(&step->terms.class)) {
            places_review(plan, facts, each);
            balancing_review(each);
        }
        roles_count(each);
    }
}

static void review_standings(struct plan *plan, const struct facts *facts)
{
    int64_t awaited_ns = plan->awaited_ns;

    if (facts->agenda.looks)
        plan->awaited_ns = 0;
    FOR_EACH_STEP (step, facts) {
        standing_review(plan->steps[step->slot], plan, facts);
        spreading_review(plan->steps[step->slot], plan, facts);
    }
    /* What has gone to sleep since the queues were read has told nobody. */
    if (plan->awaited_ns > awaited_ns)
        plan->timetable.look_ns = facts->now_ns;
}

void decide(struct plan *plan, const struct facts *facts)
{
    timetable_begin(&plan->timetable, facts);
    if (!facts->agenda.flips) {
        review_threads(plan, facts);
        services_review(plan, facts);
        crowding_review(plan, facts);
        clashes_review(plan, facts);
    }
    if (facts->agenda.looks) {
        waits_review(plan, facts);
        neighbours_review(plan, facts);
    }
    if (facts->agenda.surveys) {
        starvation_review(plan, facts);
        aside_review(plan, facts);
    }
    FOR_EACH_STEP (step, facts)
        trial_follow_blocks(plan->steps[step->slot], facts);
    trial_follow_leaders(plan, facts);
    review_standings(plan, facts);
    trial_review_rest(plan, facts);
    rescue_follow_standings(plan, facts);
    if (facts->agenda.looks) {
        rescue_look(plan, facts);
        turns_look(plan, facts);
    }
    FOR_EACH_STEP (step, facts)
        standing_weigh(plan->steps[step->slot], facts->now_ns);
    timetable_finish(plan, facts);
}
