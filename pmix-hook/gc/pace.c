#include "pmix-hook/gc/pace.h"

#include "cosched/linux/clock.h"

#define LEAST_NEED 0.25
#define NEVER 1e18
#define PLANNED_SHARE 0.9 /* of the most need, as rates vary */
#define LAST_SHARE 0.98   /* at which it gives up waiting for the period that it has planned */
#define STRETCH 0.125     /* of need, over which a rise of the peak is measured */
#define LONGEST_INTERVAL (INT64_C(1) << 20)
#define LEAST_PATIENCE_NS (20 * NS_PER_MS)

void pace_begin(struct pace *pace, const int thresholds[3], int64_t peak, int64_t now_ns)
{
    *pace = (struct pace){{thresholds[0], thresholds[1], thresholds[2]},
                          .since_ns = now_ns,
                          .least_need = 1,
                          .most_need = PACE_MOST_NEED,
                          .peak = peak,
                          .own_peak = peak,
                          .trend.peak = peak,
                          .interval = 1};
}

/* Python waits both for so many collections, and for the heap to grow by a quarter. */
static double need(const struct pace *pace)
{
    double by_count = (double)pace->middle_collections / (pace->thresholds[2] + 1);
    double by_growth = 4 * (double)pace->grown / (double)(pace->live + 1);

    return by_count < by_growth ? by_count : by_growth;
}

static double planned_limit(const struct pace *pace)
{
    double foreseen = pace->trend.at_limit;
    return foreseen > 0 && foreseen < pace->most_need ? foreseen : pace->most_need;
}

static void learn_limit(struct pace *pace, double most_need)
{
    pace->most_need = most_need;
    pace->own_peak_at_limit = pace->own_peak;
}

/*
 * Without this, each rank would find its limit by meeting it, at a time of its own. The lesser of
 * two stretches counts, as one large allocation is no trend.
 */
static void foresee_limit(struct pace *pace, int64_t soon)
{
    double now = need(pace), stretch = now - pace->trend.need;

    if (stretch < STRETCH)
        return;
    double slope = (double)(pace->peak - pace->trend.peak) / stretch;
    double steady = slope < pace->trend.slope ? slope : pace->trend.slope;
    double still_own = now < 1 ? steady * (1 - now) : 0;
    double room = PACE_MOST_MEMORY * ((double)pace->own_peak + still_own) - (double)soon;

    pace->trend = (struct pace_trend){now, pace->peak, slope, 0};
    if (steady > 0)
        pace->trend.at_limit = now + room / steady > 1 ? now + room / steady : 1;
}

/*
 * Objects do not show the buffers that they hold, so memory has a limit of its own. Freed garbage
 * mostly stays with the process, so only a rise of the peak tells anything.
 */
static void note_peak(struct pace *pace, int64_t peak)
{
    int64_t rise = peak - pace->peak;
    int64_t soon = peak + rise / 2; /* so that it stops at the look that is nearest to the limit */

    pace->peak = peak;
    if (need(pace) > 1)
        pace->late_rise += rise;
    if (need(pace) <= 1) {
        pace->own_peak += rise;
        if (pace->own_peak > pace->own_peak_at_limit / 10 * 11)
            pace->most_need = PACE_MOST_NEED;
    } else if (rise && (double)soon > PACE_MOST_MEMORY * (double)pace->own_peak &&
               need(pace) < pace->most_need) {
        learn_limit(pace, need(pace));
    }
    foresee_limit(pace, soon);
}

void pace_note_young(struct pace *pace, bool is_middle, int64_t collected)
{
    pace->grown = ns_most(pace->grown + pace->thresholds[0] + 1 - collected, 0);
    pace->middle_collections += is_middle;
}

void pace_note_full(struct pace *pace, bool is_ours, int64_t collected, int64_t live, int64_t peak,
                    int64_t start_ns, int64_t end_ns)
{
    bool found_garbage = collected > pace->grown / 10;
    bool heap_grew = live - pace->live > pace->grown / 2;

    note_peak(pace, peak); /* lest the last rise count as one from before any need */

    /* Of what has grown while we waited, the part that was no garbage is the program's own. */
    int64_t kept = ns_least(ns_most(live - pace->live, 0), pace->grown);
    pace->own_peak += (int64_t)((double)pace->late_rise * (double)kept / (double)(pace->grown + 1));
    pace->late_rise = 0;

    /* The peak will not rise again over the same ground, so what it has shown must be kept. */
    if (found_garbage && !heap_grew && planned_limit(pace) < pace->most_need)
        learn_limit(pace, planned_limit(pace));
    pace->trend = (struct pace_trend){.peak = pace->peak};

    /* Objects that Python stops tracking, such as tuples of numbers, look like growth to us. */
    pace->least_need = found_garbage ? LEAST_NEED : is_ours && !heap_grew ? NEVER : 1;
    pace->past_need = heap_grew ? 0 : need(pace);
    pace->past_ns = heap_grew ? 0 : start_ns - pace->since_ns;
    pace->pause_ns = end_ns - start_ns;
    pace->since_ns = end_ns;
    pace->live = live;
    pace->grown = pace->middle_collections = 0;
}

bool pace_can_wait(struct pace *pace, int64_t peak)
{
    note_peak(pace, peak);
    return need(pace) < pace->most_need;
}

bool pace_is_near(const struct pace *pace)
{
    return need(pace) >= pace->least_need;
}

void pace_note_delay(struct pace *pace, int64_t period, int64_t period_ns, int64_t delay_ns)
{
    int64_t since_turn_ns = period % pace->interval * period_ns + period_ns / 2;

    /* Sooner than that, it may have been waiting for another rank's collection. */
    if (since_turn_ns > 3 * pace->pause_ns)
        pace->delays_ns[pace->delay_count++ % PACE_DELAYS] = delay_ns;
}

/*
 * A rank that was in a collective has waited for one pause of the others, and now makes the second.
 * One that has waited for that too would make a third, and so on down a chain of ranks.
 */
static bool is_too_late(const struct pace *pace, int64_t delay_ns)
{
    int64_t usual_ns = LEAST_PATIENCE_NS;

    for (int i = 0; i < PACE_DELAYS; i++)
        usual_ns = ns_most(usual_ns, pace->delays_ns[i]);
    return delay_ns > usual_ns + pace->pause_ns * 3 / 2;
}

bool pace_decide(struct pace *pace, int64_t period, int64_t period_ns, int64_t delay_ns,
                 int64_t now_ns)
{
    if (!pace_is_near(pace) || period < pace->next_period)
        return false;
    double a_period = (need(pace) + pace->past_need) * (double)period_ns /
                      (double)(now_ns - pace->since_ns + pace->past_ns + 1);
    double limit = planned_limit(pace), planned = PLANNED_SHARE * limit;

    pace->interval = 1;
    while (pace->interval < LONGEST_INTERVAL && 2 * (double)pace->interval * a_period <= planned)
        pace->interval *= 2;
    /* It waits only if it can reach a period in which more ranks collect. */
    int64_t periods = pace_rank(period);
    double allowed = periods == pace->interval ? planned : LAST_SHARE * limit;
    if (periods <= pace->interval && need(pace) + (double)periods * a_period <= allowed)
        return false;
    if (!is_too_late(pace, delay_ns))
        return true;
    pace->next_period = period - period % pace->interval + pace->interval;
    return false;
}
