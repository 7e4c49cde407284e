#include "cosched/core/tally.h"

#include <string.h>

#define FIRST_SLOT_NS (50 * NS_PER_MS)

void tally_start(struct tally *tally, const struct schedule *schedule, int64_t grid_ns,
                 int64_t now_ns)
{
    int64_t since_ns = tally->since_ns ? tally->since_ns : now_ns;

    if (!tally->start_ns)
        *tally = (struct tally){grid_ns - (now_ns - since_ns), since_ns, .worst_error_ns = -1,
                                .slot_ns = FIRST_SLOT_NS};
    tally->period_ns = schedule->period_ns;
    tally->favored_ns = schedule->favored_ns;
    tally_spend(tally, USE_PAUSED, 0, now_ns - since_ns - tally_total(tally));
}

int64_t tally_unexplained(const struct tally *tally, const int64_t *paused_ns, int causes)
{
    int64_t left_ns = tally->spent_ns[USE_PAUSED] + tally->spent_ns[USE_OUT_OF_SYNC];

    for (int cause = 0; cause < causes; cause++)
        left_ns -= paused_ns[cause];
    return left_ns > 0 ? left_ns : 0;
}

static void coarsen(struct tally *tally)
{
    uint8_t *slots = tally->timeline;

    for (size_t i = 0; i < TALLY_SLOTS / 2; i++)
        slots[i] = slots[2 * i] > slots[2 * i + 1] ? slots[2 * i] : slots[2 * i + 1];
    memset(slots + TALLY_SLOTS / 2, 0, TALLY_SLOTS / 2);
    tally->slot_ns *= 2;
}

static void spend(struct tally *tally, enum use use, uint8_t shown, int64_t detached_ns, int64_t ns)
{
    int64_t from_ns = tally_total(tally);

    if (ns <= 0)
        return;
    tally->spent_ns[use] += ns - detached_ns;
    tally->spent_ns[USE_DETACHED] += detached_ns;
    while (from_ns + ns > TALLY_SLOTS * tally->slot_ns)
        coarsen(tally);
    for (int64_t i = from_ns / tally->slot_ns; i <= (from_ns + ns - 1) / tally->slot_ns; i++)
        if (tally->timeline[i] < shown)
            tally->timeline[i] = shown;
}

void tally_spend(struct tally *tally, enum use use, double detached, int64_t ns)
{
    spend(tally, use, detached >= 0.5 ? USE_DETACHED : use, (int64_t)((double)ns * detached), ns);
}

void tally_spend_on_trial(struct tally *tally, int64_t ns)
{
    spend(tally, USE_PAUSED, USE_WINDOW, 0, ns);
}

void tally_flip(struct tally *tally, int64_t lateness_ns)
{
    tally->flips++;
    tally->total_lateness_ns += lateness_ns;
    if (lateness_ns > tally->worst_lateness_ns)
        tally->worst_lateness_ns = lateness_ns;
}

void tally_clock(struct tally *tally, int64_t error_ns)
{
    if (error_ns != INT64_MAX && error_ns > tally->worst_error_ns)
        tally->worst_error_ns = error_ns;
}

int64_t tally_total(const struct tally *tally)
{
    int64_t total_ns = 0;

    for (int use = 0; use < USES; use++)
        total_ns += tally->spent_ns[use];
    return total_ns;
}

double tally_favored_share(const struct tally *tally)
{
    int64_t total_ns = tally_total(tally);

    return total_ns ? (double)tally->spent_ns[USE_FAVORED] / (double)total_ns : 0;
}
