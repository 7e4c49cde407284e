/* Booking a step's time, its flips and its threads' waits. */
#include "cosched/daemon/serve/parts.h"
#include "cosched/linux/disclosure.h"
#include "cosched/orders/kept.h"

#include <stdio.h>
#include <string.h>

#define LONGEST_WARM_UP_NS (20 * NS_PER_S)

_Static_assert(sizeof(struct tally) == sizeof(((struct wire_tally *)0)->totals), "sent whole");

void totals_prepare(struct totals *totals, const struct admission *terms)
{
    memcpy(&totals->tally, terms->tally.totals, sizeof(totals->tally));
    memcpy(totals->paused_ns, terms->details.paused_ns, sizeof(totals->paused_ns));
    memcpy(totals->rivals, terms->details.rivals, sizeof(totals->rivals));
    memcpy(totals->held_up_by, terms->details.rescues.held_up_by, sizeof(totals->held_up_by));
    totals->longest_wait_ns = terms->details.rescues.longest_wait_ns;
    totals->collections = terms->details.collections;
}

void totals_start(struct step_books *step, const struct facts *facts)
{
    struct totals *totals = &step->totals;

    tally_start(&totals->tally, &step->step->terms.class.schedule, facts->grid_ns, facts->now_ns);
    totals->paused_ns[PAUSE_NO_DAEMON] +=
        tally_unexplained(&totals->tally, totals->paused_ns, PAUSE_KINDS);
    totals->has_started = true;
}

static void book_time(struct totals *totals, const struct grid *grid, int64_t ns)
{
    enum wire_pause pause = totals->pause;
    enum use use = pause == PAUSE_CLOCK ? USE_OUT_OF_SYNC
                   : pause              ? USE_PAUSED
                   : totals->is_favored ? USE_FAVORED
                                        : USE_WINDOW;
    bool warms_up = pause == PAUSE_CLOCK && !totals->has_had_clock &&
                    (grid->reading.settling || grid->reading.error_ns != CLOCKSYNC_UNBOUNDED) &&
                    totals->paused_ns[PAUSE_WARM_UP] < LONGEST_WARM_UP_NS;

    if (pause == PAUSE_TRIAL)
        tally_spend_on_trial(&totals->tally, ns);
    else
        tally_spend(&totals->tally, use, pause ? 0 : totals->detached_share, ns);
    totals->paused_ns[warms_up ? PAUSE_WARM_UP : pause] += pause ? ns : 0;
    totals->has_had_clock |= grid->gate.open && pause != PAUSE_CLOCK;
    tally_clock(&totals->tally, grid->reading.error_ns);
}

/* A review follows each flip at once, so what it finds belongs to the standing that has ended. */
static void book_thread(struct step_books *step, const struct thread *thread, bool audits)
{
    struct totals *totals = &step->totals;
    bool was_favored = totals->waits_standing == STANDING_FAVORED;
    bool counts = totals->waits_standing != STANDING_OUT && step->step->terms.flags & WIRE_REPORT;
    struct thread_books *own = &step->threads[thread->slot];
    int64_t taken_ns = thread->taken_ns - own->taken_ns;

    if (counts && own->is_booked)
        totals->tally.waited_ns[was_favored ? USE_FAVORED : USE_WINDOW] +=
            ns_most(thread->sums.waited_ns - own->waited_ns, 0);
    if (counts && own->is_booked && was_favored && taken_ns > 0 && thread_is_scheduled(thread) &&
        !plan_is_rank(&step->plan->threads[thread->slot]))
        rivals_add(totals->rivals, WIRE_RIVALS, thread->name, taken_ns);
    if (!own->marks[0].at_ns || thread->sums.ran_ns < own->marks[1].ran_ns)
        own->marks[0] = own->marks[1] = thread->sums;
    if (audits) {
        own->marks[0] = own->marks[1];
        own->marks[1] = thread->sums;
    }
    own->is_booked = true;
    own->waited_ns = thread->sums.waited_ns;
    own->taken_ns = thread->taken_ns;
}

static void book_threads(struct step_books *step, bool audits)
{
    FOR_EACH_THREAD (thread, step->step)
        book_thread(step, thread, audits);
    for (const struct thread *thread = step->step->first_gone; thread; thread = thread->next_gone)
        book_thread(step, thread, audits);
    step->totals.waits_standing = step->plan->standing;
}

/* While the task may still be there to say whose it is. */
static void name_longest_wait(struct step_books *step)
{
    const struct waits *waits = &step->plan->waits;
    struct problem printable;

    problem_set(&printable, "%s",
                disclose_name(step->step->terms.uid, waits->longest.tid, waits->longest.name));
    snprintf(step->totals.held_up_by, sizeof(step->totals.held_up_by), "%s", printable.text);
    step->totals.longest_wait_ns = waits->totals.longest_wait_ns;
}

/* While the pause lasts, since the facts behind its words go with it. */
static void word_longest_pause(struct step_books *step, const struct facts *facts)
{
    struct totals *totals = &step->totals;
    struct tally *tally = &totals->tally;

    if (!wire_pause_is_loss(totals->pause) ||
        totals->paused_ns[totals->pause] < totals->paused_ns[tally->longest_pause] ||
        (totals->pause == tally->longest_pause && !facts->agenda.audits))
        return;
    tally->longest_pause = totals->pause;
    snprintf(tally->longest_cause, sizeof(tally->longest_cause), "%s",
             pause_cause(step->plan, totals->pause, facts).text);
}

void totals_book(struct step_books *step, const struct facts *facts)
{
    struct totals *totals = &step->totals;
    const struct step_plan *plan = step->plan;

    if (totals->has_started && plan->span_since_ns > totals->booked_ns) {
        book_time(totals, &facts->grid, plan->span_since_ns - totals->booked_ns);
        totals->booked_ns = plan->span_since_ns;
        totals->is_favored = true;
    }
    if (totals->has_started)
        book_time(totals, &facts->grid, facts->now_ns - totals->booked_ns);
    totals->booked_ns = facts->now_ns;
    totals->pause = plan->pauses.now;
    totals->is_favored = plan->phase.favored && !step_is_watched(step->step);
    totals->detached_share = plan->census.threads && !step_is_watched(step->step)
                                 ? (double)plan->census.detached / plan->census.threads
                                 : 0;
    if (totals->flip_count != step->acts->outcome.flips) {
        totals->flips[totals->flip_count++ % WIRE_MAX_FLIPS] = step->acts->last_flip;
        tally_flip(&totals->tally, step->acts->last_flip.lateness_ns);
    }
    for (const struct thread *thread = step->step->first_new; thread; thread = thread->next_new)
        step->threads[thread->slot] = (struct thread_books){.is_booked = !thread->is_original};
    if (step->step->is_reviewed)
        book_threads(step, facts->agenda.audits);
    if (totals->longest_wait_ns != plan->waits.totals.longest_wait_ns)
        name_longest_wait(step);
    if (totals->has_started && step->step->terms.flags & WIRE_REPORT && !facts->agenda.flips)
        word_longest_pause(step, facts);
}

/* Any process of the step can send any number. */
static void add(int64_t *total, int64_t more)
{
    *total += ns_least(ns_most(more, 0), INT64_MAX / 2 - *total);
}

void totals_count_collections(struct totals *totals, const struct wire_collections *news)
{
    add(&totals->collections.processes, news->processes != 0);
    for (int kind = 0; kind < WIRE_COLLECTION_KINDS; kind++) {
        add(&totals->collections.counts[kind], news->counts[kind]);
        add(&totals->collections.times_ns[kind], news->times_ns[kind]);
    }
}

struct wire_details totals_details(const struct step_books *step)
{
    const struct waits *waits = &step->plan->waits;
    struct wire_details details = {wire_header(WIRE_DETAILS),
                                   waits->totals,
                                   step->plan->windows.totals,
                                   .trial = step->progress.totals,
                                   step->totals.collections,
                                   .class = kept_from_class(&step->step->terms.class),
                                   kept_from_clock(&step->step->terms.policy)};

    if (waits->rescued_cpus)
        details.rescues.rescued_ns += step->totals.booked_ns - waits->rescued_since_ns;
    memcpy(details.rescues.held_up_by, step->totals.held_up_by, sizeof(step->totals.held_up_by));
    memcpy(details.paused_ns, step->totals.paused_ns, sizeof(details.paused_ns));
    memcpy(details.rivals, step->totals.rivals, sizeof(details.rivals));
    return details;
}

void totals_send(const struct step_books *step)
{
    uint32_t flags = step->totals.has_started ? step->step->terms.flags : 0;

    if (flags & (WIRE_REPORT | WIRE_TRIAL | WIRE_GC)) {
        struct wire_details details = totals_details(step);
        wire_send(step->plugin, &details);
    }
    if (flags & WIRE_REPORT) {
        struct wire_tally message = {.header = wire_header(WIRE_TALLY)};
        memcpy(message.totals, &step->totals.tally, sizeof(message.totals));
        wire_send(step->plugin, &message);
    }
}
