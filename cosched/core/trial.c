#include "cosched/core/trial.h"

#include "cosched/core/confidence.h"
#include "cosched/core/scramble.h"

#include <math.h>
#include <stddef.h>

#define LEAST_PAIRS 4
#define USUAL_PAIRS 8       /* to advise, while nothing is known of the spread */
#define UNCOUNTED_PAIRS 2   /* at the start and the end */
#define LEAST_CONTRAST 0.15 /* between the exposures of a pair's blocks */
#define CHANGE_OF_PACE 1.25 /* between the pairs before and after */
#define GOAL 0.05

bool trial_picks(uint32_t job_id, int64_t share)
{
    return (int64_t)(scramble(job_id + UINT64_C(0x9e3779b97f4a7c15)) % 10000) < share;
}

static void sketch(struct trial_pairs *pairs, struct trial_pair pair)
{
    if (pairs->sketch_count == TRIAL_SKETCHED) {
        for (size_t i = 0; i < TRIAL_SKETCHED / 2; i++)
            pairs->sketch[i] = pairs->sketch[2 * i];
        pairs->sketch_count /= 2;
        pairs->sketch_thinning++;
    }
    if ((pairs->count - 1) % (INT64_C(1) << pairs->sketch_thinning) == 0)
        pairs->sketch[pairs->sketch_count++] = pair;
}

static double pace_of(struct trial_pair pair)
{
    return (double)pair.class_rate + pair.plain_rate;
}

static bool differ(double rate, double other)
{
    return fmax(rate, other) >= CHANGE_OF_PACE * fmin(rate, other);
}

static int count_changes(struct trial_pair one, struct trial_pair other)
{
    return differ(one.class_rate, other.class_rate) + differ(one.plain_rate, other.plain_rate);
}

/*
 * A pair is judged by its neighbours, so a stall in it cannot get it left out. A new phase changes
 * both of their blocks, and a stall only one. Beside such a change, and at the run's ends, the pair
 * must be like one of them.
 *
 * With a true lead of (class - plain) / (class + plain), y is that times x. Both are measured
 * against the neighbours' pace too, lest a pair weigh the more, the more its plain block has lost.
 */
static void judge_last(struct trial_pairs *pairs, const struct trial_pair *next)
{
    struct trial_pair pair = pairs->last[1];
    bool has_early = pairs->count > 1 && pairs->last[0].number + 1 == pair.number;
    bool has_late = next && next->number == pair.number + 1;
    struct trial_pair early = has_early ? pairs->last[0] : pair, late = has_late ? *next : pair;
    bool is_steady = has_early && has_late && count_changes(early, late) < 2;
    bool is_like_one =
        (has_early && !count_changes(early, pair)) || (has_late && !count_changes(pair, late));

    pair.counts =
        (is_steady || is_like_one) && pair.class_exposure - pair.plain_exposure >= LEAST_CONTRAST;
    sketch(pairs, pair);
    if (!pair.counts)
        return;
    double pace = is_steady
                      ? fmax(fmax(pace_of(early), pace_of(late)), pace_of(pair) / CHANGE_OF_PACE)
                      : pace_of(pair);
    double y = (pair.class_rate - pair.plain_rate) / pace;
    double x =
        y +
        2 * (pair.class_exposure * pair.plain_rate - pair.plain_exposure * pair.class_rate) / pace;
    struct trial_sums *sums = &pairs->orders[pair.class_is_first];
    *sums = (struct trial_sums){sums->count + 1,  sums->x + x,      sums->y + y,
                                sums->xx + x * x, sums->xy + x * y, sums->yy + y * y};
}

void trial_add_pair(struct trial_pairs *pairs, struct trial_pair pair)
{
    if (pairs->count)
        judge_last(pairs, &pair);
    pairs->last[0] = pairs->last[1];
    pairs->last[1] = pair;
    pairs->count++;
}

void trial_doubt_last(struct trial_pairs *pairs)
{
    pairs->last[1].class_exposure = 0;
}

void trial_end(struct trial_pairs *pairs)
{
    if (pairs->count)
        judge_last(pairs, NULL);
}

static double students_t(size_t freedom)
{
    static const double table[] = {T_TABLE};

    return freedom <= sizeof(table) / sizeof(*table) ? table[freedom - 1]
                                                     : T_LIMIT + T_EXCESS / (double)freedom;
}

static double speed_up(double lead)
{
    lead = fmax(-0.99, fmin(lead, 0.99));
    return (1 + lead) / (1 - lead);
}

/* The sum of the squares by which y misses `lead` times x, around their own mean. */
static double scatter_of(const struct trial_sums *sums, double lead)
{
    return sums->yy - 2 * lead * sums->xy + lead * lead * sums->xx -
           pow(sums->y - lead * sums->x, 2) / sums->count;
}

/* A program that slows down favors the first block of each pair, so both orders weigh the same. */
struct trial_result trial_judge(const struct trial_pairs *pairs, const struct blocks *blocks)
{
    const struct trial_sums *one = &pairs->orders[0], *other = &pairs->orders[1];
    double count = one->count + other->count, needed = USUAL_PAIRS;
    struct trial_result result = {.pairs = (int64_t)count};

    if (count >= LEAST_PAIRS && one->x > 0 && other->x > 0) {
        double x = one->x / one->count + other->x / other->count;
        double lead = (one->y / one->count + other->y / other->count) / x;
        double variance = fmax(scatter_of(one, lead) + scatter_of(other, lead), 0) / (count - 2);
        double margin = students_t((size_t)count - 2) *
                            sqrt(variance * (1 / one->count + 1 / other->count)) / x +
                        TRIAL_OWN_ERROR / 2;
        result = (struct trial_result){result.pairs,
                                       true,
                                       speed_up(lead),
                                       speed_up(lead - margin),
                                       speed_up(lead + margin),
                                       0};
        if (result.high <= result.value * (1 + GOAL))
            return result;
        needed = fmax(count + 1, variance * pow(4 * 2.1 / GOAL / x, 2));
    }
    int64_t first = blocks_first_as_long(blocks, pairs->repetition_ns / 3 * 2);
    int64_t more = (int64_t)fmin(ceil(needed + UNCOUNTED_PAIRS), 1e4);
    int64_t last = ns_most(first + more, pairs->last[1].number + more - result.pairs);
    /* Which of a pair's blocks comes first is drawn anew for each run. */
    result.needed_ns = ns_least(blocks_in_pair(blocks, last, true).start_ns,
                                blocks_in_pair(blocks, last, false).start_ns) -
                       blocks->origin_ns;
    return result;
}
