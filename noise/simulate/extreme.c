/*
 * CPUs with the same delay so far form a group, and each source splits a group by how often it
 * hits. A group that is no larger and no more delayed than another can hardly hold the slowest CPU,
 * and is dropped. That leaves one group for each power of two in size.
 */
#include "noise/simulate/extreme.h"

#include "noise/random.h"

#define SIZES 40
#define LADDER 16 /* the growth from group to group, among CPUs that are in mid-detour */

struct groups {
    int sizes; /* in use */
    int64_t draws;
    struct group {
        double count, delay;
    } by_size[SIZES];
};

static void add(struct groups *groups, double count, double delay)
{
    groups->draws++;
    if (count < 1)
        return;
    int size = ilogb(count);
    while (groups->sizes <= size)
        groups->by_size[groups->sizes++] = (struct group){0, -1};
    if (delay > groups->by_size[size].delay)
        groups->by_size[size] = (struct group){count, delay};
}

static double binomial(uint64_t *random, double count, double chance)
{
    if (chance >= 1 || chance <= 0 || count < 1)
        return chance >= 1 ? count : 0;
    if (chance > 0.5)
        return count - binomial(random, count, 1 - chance);

    double mean = count * chance, hits = 0;
    if (mean > 30) {
        double normal =
            sqrt(random_exponential(random, 2)) * cos(2 * M_PI * random_uniform(random));
        return fmin(count, fmax(0, round(mean + normal * sqrt(mean * (1 - chance)))));
    }
    double left = random_uniform(random);
    if (left < 1 - mean) /* the common case, at no cost */
        return 0;
    double term = exp(count * log1p(-chance));
    while ((left -= term) > 0 && hits < count && term > 0) {
        term *= (count - hits) / (hits + 1) * chance / (1 - chance);
        hits++;
    }
    return hits;
}

/* Hits that arrive during hits delay the CPU too, which gives the generalized Poisson law. */
static void split_poisson(struct groups *into, uint64_t *random, const struct source *source,
                          struct group group, double exposure)
{
    double direct = exposure / source->gap, load = source->length / source->gap, tail = 1;
    int64_t fewest = direct < 100 ? 0 : (int64_t)(direct - 9 * sqrt(direct));

    for (int64_t hits = fewest; group.count >= 1; hits++) {
        double k = (double)hits, mean = direct + k * load;
        double chance =
            hits ? direct / mean * exp(k * log(mean) - mean - lgamma(k + 1)) : exp(-direct);
        bool exhausted = tail < 1e-13 || (chance < 1e-15 && k > mean);
        double count = exhausted ? group.count : binomial(random, group.count, chance / tail);
        add(into, count, group.delay + k * source->length);
        group.count -= count;
        tail -= chance;
    }
}

static void split_evenly(struct groups *into, uint64_t *random, const struct source *source,
                         struct group group, double hits)
{
    double once_more = binomial(random, group.count, hits - floor(hits));

    add(into, group.count - once_more, group.delay + floor(hits) * source->length);
    add(into, once_more, group.delay + (floor(hits) + 1) * source->length);
}

static void split(struct groups *into, uint64_t *random, const struct source *source,
                  struct group group, double work, double waited)
{
    double exposure = work + group.delay, reach = fmin(waited, source->length);
    double periods = source->poisson ? 0 : exposure / (source->gap - source->length);
    double busy = binomial(random, group.count, reach / source->gap);

    for (int64_t rung = 1, before = 0; (double)before < busy; before += rung, rung *= LADDER) {
        double taken = (double)before, size = fmin((double)rung, busy - taken);
        double age = before ? (taken + (size + 1) / 2) / (busy + 1)
                            : 1 - pow(random_uniform(random), 1 / busy);
        double rest = source->length - reach * age;
        if (source->poisson)
            split_poisson(into, random, source, (struct group){size, group.delay + rest},
                          exposure + rest);
        else
            add(into, size, group.delay + rest + floor(periods) * source->length);
    }
    group.count -= busy;

    if (source->poisson) {
        split_poisson(into, random, source, group, exposure);
        return;
    }
    split_evenly(into, random, source, group, periods);
}

static void split_on_beat(struct groups *into, uint64_t *random, const struct source *source,
                          struct group group, double from, double work)
{
    double beats = floor((from + work + group.delay) / source->beat) - floor(from / source->beat);

    if (source->poisson && beats > 1)
        split_poisson(into, random, source, group, beats * source->beat);
    else
        split_evenly(into, random, source, group, beats * source->beat / source->gap);
}

static double longest_delay(const struct groups *groups)
{
    double longest = 0;

    for (int size = 0; size < groups->sizes; size++)
        longest = fmax(longest, groups->by_size[size].delay);
    return longest;
}

static double delay_of_part(struct model *model, enum kinds kinds, const struct part *part,
                            double from, double work, double waited)
{
    struct groups pair[2], *groups = &pair[0];
    double longest = -1;

    groups->draws = groups->sizes = 0;
    add(groups, part_size(part), 0);
    for (size_t i = 0; i < model->source_count; i++) {
        const struct source *source = &model->sources[i];
        struct groups *next = &pair[groups == &pair[0]];
        if (!(kinds & source->kind) || !source_strikes(source, part->node, part->cpu))
            continue;
        next->draws = next->sizes = 0;
        longest = -1;
        for (int size = groups->sizes; size-- > 0;) {
            struct group group = groups->by_size[size];
            if (group.delay > longest && source->beat)
                split_on_beat(next, &model->random, source, group, from, work);
            else if (group.delay > longest)
                split(next, &model->random, source, group, work, waited);
            longest = fmax(longest, group.delay);
        }
        model->draws += next->draws;
        if ((!model->longest_hit || source < model->longest_hit) && longest_delay(next) > 0)
            model->longest_hit = source;
        groups = next;
    }
    return longest_delay(groups);
}

double extreme_delay(struct model *model, enum kinds kinds, struct nodes nodes, double from,
                     double work, double waited)
{
    double longest = 0;

    model->longest_hit = NULL;
    for (struct part part = {0}; part_next(model, nodes, &part);)
        longest = fmax(longest, delay_of_part(model, kinds, &part, from, work, waited));
    return longest;
}
