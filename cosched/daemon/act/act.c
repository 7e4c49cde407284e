#include "cosched/daemon/act/act.h"

#include "cosched/daemon/act/injector.h"
#include "cosched/daemon/act/parts.h"
#include "cosched/daemon/observe/roster.h"
#include "cosched/daemon/observe/threads.h"
#include "cosched/journal/binding.h"
#include "cosched/journal/undo.h"
#include "cosched/linux/clock.h"

#include <stdlib.h>

int act_find_slot(const struct acts *acts)
{
    for (int slot = 0; slot < JOURNAL_STEPS; slot++)
        if (acts->journal->steps[slot].state == STEP_VACANT)
            return slot;
    return -1;
}

bool act_add_step(struct acts *acts, const struct step_plan *plan)
{
    const struct admission *terms = &plan->step->terms;
    struct journal_step *record = &acts->journal->steps[plan->step->slot];
    struct step_acts *step = malloc(sizeof(*step));
    struct thread_acts *threads = calloc(STEP_MAX_THREADS, sizeof(*threads));

    if (!step || !threads) {
        free(step);
        free(threads);
        return false;
    }
    *step = (struct step_acts){plan, record, .threads = threads};
    record->favored = terms->class.favored;
    record->unfavored = terms->class.unfavored;
    record->allows_noise = terms->class.allows_noise;
    record->membership = terms->membership;
    record->cpu_cgroup = terms->cpu_cgroup;
    record->base = (struct setting){0};
    record->state = STEP_LIVE;
    acts->steps[plan->step->slot] = step;
    return true;
}

static void release(struct acts *acts, struct step_acts *step, const struct facts *facts,
                    const struct thread *thread)
{
    struct journal_thread *record = step->threads[thread->slot].record;

    if (!record)
        return;
    if (!thread->has_ended && thread_is_alive(facts, thread)) {
        levels_release(step, thread);
        binding_undo(acts->journal, record, thread->tid);
    } else {
        undo_raising(acts->journal, record); /* in case only its record has gone */
    }
    record->changed = false;
}

void act_remove_step(struct acts *acts, const struct facts *facts, const struct step *leaving)
{
    struct step_acts *step = acts->steps[leaving->slot];

    advise_on_end(facts, leaving);
    injector_lower(acts->journal, step->record);
    /* The records stay, for the clerk to find the step's autogroup by. */
    FOR_EACH_THREAD (thread, leaving)
        release(acts, step, facts, thread);
    if (!step_is_watched(leaving))
        undo_inherited(acts->journal, step->record, roster_members(leaving));
    step->record->state = STEP_ENDED;
    acts->steps[leaving->slot] = NULL;
    acts->owes_order = true;
    free(step->rebound.ids);
    free(step->threads);
    free(step);
}

static void bind(struct acts *acts, struct step_acts *step, const struct facts *facts,
                 const struct thread *thread)
{
    struct thread_acts *own = &step->threads[thread->slot];
    const struct place *place = &step->plan->placing.places[thread->slot];

    if (own->place_changes == place->changes || !own->record || !thread_is_alive(facts, thread))
        return;
    own->place_changes = place->changes;
    binding_set(acts->journal, own->record, &place->own, &place->given, &thread->cpus,
                &place->cpus);
    id_list_add(&step->rebound, thread->tid);
}

static void follow_roster(struct acts *acts, struct step_acts *step, const struct facts *facts)
{
    const struct step *of = step->plan->step;

    for (const struct thread *thread = of->first_new; thread; thread = thread->next_new) {
        step->threads[thread->slot] = (struct thread_acts){0};
        levels_record(acts, step, thread);
        nudges_mend_heir(step, facts, thread);
        if (step->plan->placing.places)
            bind(acts, step, facts, thread);
        if (step->has_priority && !thread->has_ended && !thread->has_left)
            levels_settle(step, facts, thread);
    }
    for (const struct thread *thread = of->first_gone; thread; thread = thread->next_gone) {
        struct journal_thread *record = step->threads[thread->slot].record;
        advise_on_leaving(facts, thread);
        levels_release_heir(step, facts, thread);
        release(acts, step, facts, thread);
        if (record)
            record->tid = 0;
    }
}

static void take_priority(struct acts *acts, struct step_acts *step, const struct facts *facts)
{
    const struct step *of = step->plan->step;
    /* By the time of a rejoin the user may have ended the injector, and its id be another's. */
    bool has_noise = (of->terms.flags & (WIRE_HARD_NOISE | WIRE_REJOIN)) == WIRE_HARD_NOISE;

    if (!of->off.thrown && of->count && !levels_probe(step, facts, of->threads[0]))
        problem_set(&step->refusal,
                    "the kernel refuses the level %s: the step's CPU cgroup has no real-time "
                    "budget (the administrator can set KernelGuard=lift, or boot with "
                    "rt_group_sched=0 where the kernel has that)",
                    level_format(of->terms.class.favored).text);
    else if (!of->off.thrown && has_noise && !injector_raise(acts->journal, step->record))
        problem_set(&step->refusal, "the kernel refuses real-time priority to the noise: %m");
    step->has_hard_noise = has_noise;
    step->has_priority = !*step->refusal.text;
}

static void settle_all(struct step_acts *step, const struct facts *facts)
{
    for (int role = ROLE_BUSY; role >= ROLE_HELPER; role--)
        FOR_EACH_THREAD (thread, step->plan->step)
            if ((int)step->plan->threads[thread->slot].role == role)
                levels_settle(step, facts, thread);
    step->rescue_changes = step->plan->rescue_changes;
}

static int32_t clamp(int64_t ns)
{
    return (int32_t)ns_most(ns_least(ns, INT32_MAX), INT32_MIN);
}

static void change_standing(struct step_acts *step, const struct facts *facts)
{
    const struct step_plan *plan = step->plan;
    bool is_flip = step->standing != STANDING_OUT && plan->standing != STANDING_OUT;
    int64_t start_ns = clock_now();

    step->standing = plan->standing;
    settle_all(step, facts);
    if (!is_flip)
        return;
    int64_t duration_ns = clock_now() - start_ns;
    step->outcome.flips++;
    step->outcome.last_two_flips_ns = duration_ns + step->last_flip.duration_ns;
    step->last_flip = (struct wire_flip){
        plan->flip_due_ns, clamp(facts->grid_ns + start_ns - facts->now_ns - plan->flip_due_ns),
        clamp(duration_ns)};
}

static void follow_changes(struct acts *acts, struct step_acts *step, const struct facts *facts)
{
    step->changes = step->plan->changes;
    step->outcome.is_unsaved = false;
    FOR_EACH_THREAD (thread, step->plan->step) {
        if (!step->threads[thread->slot].record)
            levels_record(acts, step, thread);
        advise_on_thread(step->plan, facts, thread);
        if (step->plan->placing.places)
            bind(acts, step, facts, thread);
    }
}

static void note_own_level(struct step_acts *step, const struct facts *facts,
                           const struct thread *thread)
{
    if (thread_is_alive(facts, thread))
        levels_note_own(step, thread);
}

void act_complete_journal(struct acts *acts, const struct facts *facts)
{
    FOR_EACH_STEP (step, facts)
        FOR_EACH_THREAD (thread, step)
            note_own_level(acts->steps[step->slot], facts, thread);
}

static void act_on_step(struct acts *acts, struct step_acts *step, const struct facts *facts)
{
    const struct step_plan *plan = step->plan;
    bool has_changed =
        step->changes != plan->changes || (step->outcome.is_unsaved && facts->agenda.polls);

    follow_roster(acts, step, facts);
    if (has_changed)
        follow_changes(acts, step, facts);
    if (plan->is_ready && !step->has_priority && !*step->refusal.text)
        take_priority(acts, step, facts);
    if (!step->has_priority)
        return;
    if (facts->agenda.audits)
        FOR_EACH_THREAD (thread, plan->step)
            if (thread->has_run)
                note_own_level(step, facts, thread);
    if (step->standing != plan->standing)
        change_standing(step, facts);
    else if (has_changed || facts->agenda.audits || step->rescue_changes != plan->rescue_changes ||
             (step->outcome.is_denied && facts->agenda.reviews))
        settle_all(step, facts);
    nudges_make(acts, step, facts);
    if (step->has_hard_noise && plan->step->off.thrown) {
        injector_lower(acts->journal, step->record);
        step->has_hard_noise = false;
    }
}

/* Nothing of it is changed, and so nothing is journalled. */
static void watch_step(struct step_acts *step, const struct facts *facts)
{
    const struct step_plan *plan = step->plan;

    for (const struct thread *thread = plan->step->first_gone; thread; thread = thread->next_gone)
        advise_on_leaving(facts, thread);
    if (step->changes != plan->changes)
        FOR_EACH_THREAD (thread, plan->step)
            advise_on_thread(plan, facts, thread);
    step->changes = plan->changes;
    step->has_priority = plan->is_ready;
}

void act(struct acts *acts, const struct plan *plan, const struct facts *facts)
{
    const struct timetable *timetable = &plan->timetable;

    /* The lease may date from when no flip was planned, and must cover what is raised here. */
    if (!facts_only_watch(facts))
        helpers_hasten(&acts->helpers,
                       ns_most(ns_least(timetable->flip_ns, timetable->poll_ns), facts->now_ns));
    advise_on_node(acts, plan, facts);
    FOR_EACH_STEP (step, facts) {
        struct step_acts *each = acts->steps[step->slot];
        each->rebound.count = 0;
        if (!facts->agenda.flips && step_is_watched(step))
            watch_step(each, facts);
        else if (!facts->agenda.flips)
            act_on_step(acts, each, facts);
        else if (each->has_priority && each->standing != each->plan->standing)
            change_standing(each, facts);
    }
    order_clerk(acts, plan, facts);
}
