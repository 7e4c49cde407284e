#include "cosched/json/noise.h"

#include "cosched/core/quantity.h"
#include "cosched/json/details.h"
#include "cosched/wire/wire.h"

#include <inttypes.h>
#include <stdio.h>

/* The JSON has no vacant causes, so its indexes are others. */
struct places {
    int of[NOISE_CAUSES];
};

static json_t *json_cause(const struct noise_cause *cause)
{
    json_t *programs = json_array();

    for (int i = 0; i < NOISE_PROGRAMS && cause->programs[i].taken_ns; i++)
        json_array_append_new(programs,
                              json_pack("{so sI}", "name", json_text(cause->programs[i].name),
                                        "time_ns", (json_int_t)cause->programs[i].taken_ns));
    return json_pack(
        "{so ss so sI sI sI sI sI sI sI sI sI sI sI so}", "name", json_text(cause->name), "kind",
        wire_noise_kind(cause->kind), "unit", json_text(cause->unit), "taken_ns",
        (json_int_t)cause->taken_ns, "least_ns", (json_int_t)cause->least_ns, "stalled_ns",
        (json_int_t)cause->stalled_ns, "stalls", (json_int_t)cause->stalls, "briefs",
        (json_int_t)cause->briefs, "brief_ns", (json_int_t)cause->brief_ns, "realtime_ns",
        (json_int_t)cause->realtime_ns, "spells", (json_int_t)cause->spells, "spells_ns",
        (json_int_t)cause->spells_ns, "first_spell_ns", (json_int_t)cause->first_spell_ns,
        "last_spell_ns", (json_int_t)cause->last_spell_ns, "programs", programs);
}

/* Thousands of small arrays would make a record several times as large, and as slow to read. */
static json_t *json_stalls(const struct noise_long_stall *stalls, size_t count,
                           const struct places *places)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    for (const struct noise_long_stall *s = stalls; out && s < stalls + count; s++)
        fprintf(out, "%s%" PRId64 " %" PRId64 " %d %d", s == stalls ? "" : " ",
                (int64_t)(s->at_ns / NS_PER_US), (int64_t)(s->length_ns / NS_PER_US),
                places->of[s->cause % NOISE_CAUSES], s->rank == NOISE_NO_RANK ? -1 : s->rank);
    json_t *string = out && !fclose(out) ? json_string(text) : NULL;
    free(text);
    return string;
}

static json_t *json_longest(const struct noise_detail *detail, const struct places *places)
{
    struct noise_long_stall stalls[NOISE_LONGEST];
    size_t count = 0;

    for (; count < NOISE_LONGEST && detail->longest[count].length_ns; count++) {
        stalls[count] = detail->longest[count];
        stalls[count].at_ns = ns_most(stalls[count].at_ns - detail->start_ns, 0);
    }
    return json_stalls(stalls, count, places);
}

/* The index of the earliest second after that one, or -1. */
static int find_next_second(const struct noise_detail *detail, int64_t after)
{
    int next = -1;

    for (int i = 0; i < NOISE_SECONDS; i++)
        if (detail->seconds[i] > after && (next < 0 || detail->seconds[i] < detail->seconds[next]))
            next = i;
    return next;
}

static json_t *json_sample(const struct noise_detail *detail, const struct places *places)
{
    static struct noise_long_stall stalls[NOISE_STALLS];
    json_t *seconds = json_array(), *lists = json_array();

    for (int i = find_next_second(detail, 0); i >= 0;
         i = find_next_second(detail, detail->seconds[i])) {
        size_t count = 0;
        for (const struct noise_stall *s = detail->stalls; s < detail->stalls + detail->stall_count;
             s++)
            if (s->second == i)
                stalls[count++] = (struct noise_long_stall){
                    s->at_us * NS_PER_US, s->length_us * NS_PER_US, s->rank, s->cause};
        json_array_append_new(seconds, json_integer(detail->seconds[i]));
        json_array_append_new(lists, json_stalls(stalls, count, places));
    }
    return json_pack("{so so}", "seconds", seconds, "stalls", lists);
}

static json_t *json_timeline(const struct noise_detail *detail, const struct places *places)
{
    json_t *losses = json_array(), *causes = json_array();
    int count = NOISE_SLOTS;

    while (count && detail->slots[count - 1].lost_s <= 0)
        count--;
    for (const struct noise_slot *slot = detail->slots; slot < detail->slots + count; slot++) {
        json_array_append_new(losses, json_integer((json_int_t)(slot->lost_s * 1e6)));
        json_array_append_new(
            causes, json_integer(slot->lost_s > 0 ? places->of[slot->cause % NOISE_CAUSES] : -1));
    }
    return json_pack("{sI sI so so}", "start_ns", (json_int_t)detail->start_ns, "slot_ns",
                     (json_int_t)detail->slot_ns, "lost_us", losses, "causes", causes);
}

static json_t *json_profile(const struct noise_detail *detail)
{
    if (!detail->profile_ns)
        return json_null();
    json_t *grains = json_array(), *ranks = json_array();
    for (const struct noise_grain *g = detail->grains; g < detail->grains + NOISE_GRAINS; g++)
        if (g->count >= 1)
            json_array_append_new(grains,
                                  json_pack("{sI sI}", "count", (json_int_t)g->count, "time_ns",
                                            (json_int_t)((double)g->seconds * NS_PER_S)));
    for (const struct noise_rank *r = detail->ranks; r < detail->ranks + detail->rank_count; r++) {
        double taken = r->elapsed_s > 0 ? r->taken_s / r->elapsed_s : 0;
        json_array_append_new(ranks,
                              json_pack("[iff]", r->number, r->computing, taken < 1 ? taken : 1));
    }
    return json_pack("{sI sI sI so so}", "start_ns", (json_int_t)detail->profile_start_ns,
                     "time_ns", (json_int_t)detail->profile_ns, "waits", (json_int_t)detail->waits,
                     "grains", grains, "ranks", ranks);
}

json_t *json_noise(const struct noise_sums *sums, const struct noise_detail *detail)
{
    json_t *causes = json_array();
    struct places places;

    for (int i = 0; i < NOISE_CAUSES; i++) {
        places.of[i] = (int)json_array_size(causes);
        if (sums->causes[i].taken_ns)
            json_array_append_new(causes, json_cause(&sums->causes[i]));
    }
    json_t *object =
        json_pack("{sI sI sI sI sI sI so}", "seen_ns", (json_int_t)sums->seen_ns, "ranks_ns",
                  (json_int_t)sums->ranks_ns, "asleep_ns", (json_int_t)sums->asleep_ns, "taken_ns",
                  (json_int_t)sums->taken_ns, "least_ns", (json_int_t)sums->least_ns, "stalled_ns",
                  (json_int_t)sums->stalled_ns, "causes", causes);
    if (!detail)
        return object;
    json_t *more = json_pack(
        "{sI s{sI sI} so so so so}", "unsynchronized_ns", (json_int_t)detail->unsynchronized_ns,
        "tick", "period_ns", (json_int_t)detail->tick_period_ns, "phase_ns",
        (json_int_t)detail->tick_phase_ns, "timeline", json_timeline(detail, &places), "longest",
        json_longest(detail, &places), "sample", json_sample(detail, &places), "profile",
        json_profile(detail));
    json_object_update(object, more);
    json_decref(more);
    return object;
}
