/* Booking the stalls that a pass has read. */
#include "cosched/daemon/serve/parts.h"

#include <stdlib.h>
#include <string.h>

#define MOST_TIMED 512 /* of one reading; the shortest count as brief */

struct timed {
    int64_t from_ns, to_ns;  /* grid time */
    int64_t taken_ns, count; /* of those that it merges */
    uint16_t rank, cause;
};

struct reading {
    size_t count;
    struct timed all[2 * MOST_TIMED];
};

static int earliest_first(const void *a, const void *b)
{
    int64_t first = ((const struct timed *)a)->from_ns, second = ((const struct timed *)b)->from_ns;

    return (first > second) - (first < second);
}

static int longest_first(const void *a, const void *b)
{
    const struct timed *first = a, *second = b;
    int64_t more_ns = second->to_ns - second->from_ns - (first->to_ns - first->from_ns);

    return (more_ns > 0) - (more_ns < 0);
}

static void book_brief(struct noise_books *books, unsigned cause, int64_t count, int64_t ns)
{
    books->kept.sums.causes[cause].briefs += count;
    books->kept.sums.causes[cause].brief_ns += ns;
    books->second.brief_ns[cause] += ns;
}

static void merge(struct reading *reading)
{
    struct timed *last[NOISE_CAUSES] = {0};
    size_t kept = 0;

    qsort(reading->all, reading->count, sizeof(*reading->all), earliest_first);
    for (const struct timed *next = reading->all; next < reading->all + reading->count; next++) {
        struct timed *same = last[next->cause];
        if (same && same->rank == next->rank && next->from_ns <= same->to_ns) {
            same->to_ns = ns_most(same->to_ns, next->to_ns);
            same->taken_ns += next->taken_ns;
            same->count += next->count;
        } else {
            *(last[next->cause] = &reading->all[kept++]) = *next;
        }
    }
    reading->count = kept;
}

/* Leaves them in order of time. */
static void thin_out(struct noise_books *books, struct reading *reading)
{
    merge(reading);
    if (reading->count <= MOST_TIMED)
        return;
    qsort(reading->all, reading->count, sizeof(*reading->all), longest_first);
    for (const struct timed *t = reading->all + MOST_TIMED; t < reading->all + reading->count; t++)
        book_brief(books, t->cause, t->count, t->taken_ns);
    reading->count = MOST_TIMED;
    qsort(reading->all, reading->count, sizeof(*reading->all), earliest_first);
}

static void book_timed(struct noise_books *books, const struct reading *reading)
{
    struct wire_noise *noise = &books->kept;
    int64_t until_ns = 0, its_until_ns[NOISE_CAUSES] = {0};

    for (const struct timed *t = reading->all; t < reading->all + reading->count; t++) {
        struct noise_cause *cause = &noise->sums.causes[t->cause];
        int64_t *its_ns = &its_until_ns[t->cause], from_ns = ns_most(t->from_ns, until_ns);

        cause->stalls += t->from_ns > *its_ns;
        cause->stalled_ns += ns_most(t->to_ns - ns_most(t->from_ns, *its_ns), 0);
        *its_ns = ns_most(*its_ns, t->to_ns);
        until_ns = ns_most(from_ns, t->to_ns);
        noise->sums.stalled_ns += until_ns - from_ns;
        books->second.stalled_ns += until_ns - from_ns;
        samples_add_loss(&noise->detail, t->cause, from_ns, until_ns, 1);
        samples_add_stall(
            &noise->detail,
            (struct noise_long_stall){t->from_ns, t->to_ns - t->from_ns, t->rank, t->cause});
    }
}

static bool is_rank(const struct step_books *step, struct party party)
{
    return party.thread ? plan_is_rank(&step->plan->threads[party.thread->slot]) : party.is_rank;
}

/* Ranks that sleep may be waiting for any of their threads, so then each one's wait counts. */
static bool counts(const struct step_books *step, const struct stall *stall)
{
    bool is_own = stall->taker.thread || stall->taker.is_rank;

    if (is_rank(step, stall->victim))
        return !is_rank(step, stall->taker);
    return !is_own && step->noise.ranks_sleep;
}

static unsigned book_sum(struct step_books *step, const struct stall *stall, int64_t now_ns)
{
    struct noise_books *books = &step->noise;
    const struct origin *origin = stall->origin;
    const char *name = origin ? origin->name : stall->name;
    unsigned index = culprits_find(books, stall->kind, name, stall->length_ns);
    struct noise_cause *cause = &books->kept.sums.causes[index];

    /* The node has room for more causes than the step. */
    if (!index)
        counting_add_cause(step, stall->kind, name, stall->length_ns, now_ns);
    if (origin && index)
        memcpy(cause->unit, origin->unit, sizeof(cause->unit));
    if (origin && index && *stall->name)
        rivals_add(cause->programs, NOISE_PROGRAMS, stall->name, stall->length_ns);
    books->kept.sums.taken_ns += stall->length_ns;
    books->second.taken_ns[index] += stall->length_ns;
    cause->taken_ns += stall->length_ns;
    cause->realtime_ns += stall->is_realtime ? stall->length_ns : 0;

    struct thread_noise *own =
        stall->victim.thread ? &step->threads[stall->victim.thread->slot].noise : NULL;
    if (own && !own->row && books->second.rows < NOISE_RANKS)
        memset(books->rows[own->row = ++books->second.rows], 0, sizeof(*books->rows));
    if (own && own->row)
        books->rows[own->row][index] += (float)stall->length_ns;
    return index;
}

void stalls_book(struct step_books *step, const struct facts *facts)
{
    static struct reading reading;
    const struct stalls *stalls = &facts->stalls;

    reading.count = 0;
    for (const struct stall *stall = stalls->all; stall < stalls->all + stalls->count; stall++) {
        if (stall->step != step->step || !counts(step, stall))
            continue;
        unsigned cause = book_sum(step, stall, facts->now_ns);
        int64_t from_ns = stall->from_ns + facts->grid_ns - facts->now_ns;
        if (stall->briefs) {
            book_brief(&step->noise, cause, stall->briefs, stall->length_ns);
            continue;
        }
        if (reading.count == sizeof(reading.all) / sizeof(*reading.all))
            thin_out(&step->noise, &reading);
        reading.all[reading.count++] = (struct timed){from_ns,
                                                      from_ns + stall->length_ns,
                                                      stall->length_ns,
                                                      1,
                                                      pace_find_rank(step, stall->victim.thread),
                                                      cause};
    }
    thin_out(&step->noise, &reading);
    book_timed(&step->noise, &reading);
}
