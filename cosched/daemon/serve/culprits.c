/* A step's table of the causes of its noise. The first takes whatever has no place of its own. */
#include "cosched/daemon/serve/parts.h"

#include <stdio.h>
#include <string.h>

#define KEPT_VACANT 4 /* so that a new cause has a second in which to outdo the least */
#define SPELL_NS NS_PER_MS

/*
 * Where more causes want a place than are vacant, the first to come would take them in each second.
 * So each gets its chance in proportion to the time that it takes.
 */
static bool wins_place(struct noise_books *books, int64_t taken_ns)
{
    books->second.unplaced_ns += taken_ns;
    books->chance_ns += taken_ns;
    if (books->chance_ns < books->place_costs_ns)
        return false;
    books->chance_ns %= ns_most(books->place_costs_ns, 1);
    return true;
}

unsigned culprits_find(struct noise_books *books, enum noise_kind kind, const char *name,
                       int64_t taken_ns)
{
    struct noise_sums *sums = &books->kept.sums;
    unsigned vacant = 0;

    if (!*sums->causes[0].name)
        strncpy(sums->causes[0].name, "minor or unnamed causes", NOISE_NAME_SIZE);
    for (unsigned i = NOISE_CAUSES - 1; i && kind != NOISE_UNKNOWN && *name; i--) {
        const struct noise_cause *cause = &sums->causes[i];
        if (cause->kind == (int)kind && !strcmp(cause->name, name))
            return i;
        vacant = *cause->name ? vacant : i;
    }
    if (kind == NOISE_UNKNOWN || !*name || !wins_place(books, taken_ns) || !vacant)
        return 0;
    sums->causes[vacant].kind = kind;
    snprintf(sums->causes[vacant].name, NOISE_NAME_SIZE, "%s", name);
    return vacant;
}

void culprits_note_second(struct noise_cause *cause, int64_t taken_ns, int64_t from_ns,
                          int64_t to_ns)
{
    if (taken_ns < SPELL_NS)
        return;
    if (from_ns > cause->active_until_ns + (to_ns - from_ns) / 2) {
        cause->first_spell_ns = cause->spells++ ? cause->first_spell_ns : from_ns;
        cause->last_spell_ns = from_ns;
    }
    cause->spells_ns += to_ns - from_ns;
    cause->active_until_ns = to_ns;
}

/* 0 if there is room enough. */
static unsigned find_least(const struct noise_sums *sums)
{
    unsigned least = 0, vacant = 0;

    for (unsigned i = 1; i < NOISE_CAUSES; i++) {
        if (!*sums->causes[i].name)
            vacant++;
        else if (!least || sums->causes[i].taken_ns < sums->causes[least].taken_ns)
            least = i;
    }
    return vacant < KEPT_VACANT ? least : 0;
}

void culprits_make_room(struct noise_books *books)
{
    struct wire_noise *noise = &books->kept;
    struct noise_cause *rest = noise->sums.causes;

    books->place_costs_ns = find_least(&noise->sums) ? books->second.unplaced_ns / KEPT_VACANT : 0;
    for (unsigned index; (index = find_least(&noise->sums));) {
        struct noise_cause *least = &noise->sums.causes[index];
        rest->taken_ns += least->taken_ns;
        rest->least_ns += least->least_ns;
        rest->realtime_ns += least->realtime_ns;
        rest->stalls += least->stalls;
        rest->stalled_ns = ns_least(rest->stalled_ns + least->stalled_ns, noise->sums.stalled_ns);
        rest->briefs += least->briefs;
        rest->brief_ns += least->brief_ns;
        *least = (struct noise_cause){0};
        samples_forget_cause(&noise->detail, index);
    }
}
