#include "cosched/daemon/serve/trial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define STANDING_BY_NS (60 * NS_PER_S) /* for the other processes, in case the counter ends */
#define SILENT_BLOCKS 4
#define LONGEST_SILENCE_UNITS                                                                      \
    180 /* that is booked block by block: the meter's 64 pairs at most                             \
         */
#define OVERFLOWS_TO_SPOIL 2
#define OVERFLOW_SHARE 20                 /* one in so many windows is tolerated */
#define ASIDE_SHARE 10                    /* and so is that part of a block */
#define SWITCH_EVERY_NS (500 * NS_PER_US) /* the observer then takes about 0.1% of a CPU */
#define SHORTEST_SAMPLE_NS (250 * NS_PER_MS)

_Static_assert(sizeof(struct trial_pairs) == sizeof(((struct wire_trial *)0)->pairs), "sent whole");

void progress_prepare(struct progress *trial, const struct step_plan *step)
{
    trial->meter.blocks = step->trial.blocks;
    trial->totals = step->step->terms.details.trial;
    trial->totals.block_ns = step->trial.blocks.unit_ns;
    trial->totals.origin_ns = step->trial.blocks.origin_ns;
}

static int64_t longest_silence(const struct progress *trial, struct block block)
{
    return LONGEST_SILENCE_UNITS *
           ns_most(trial->totals.block_ns, (block.to_ns - block.from_ns) / 2);
}

/* The message is the user's to forge, which can only spoil their own figure. */
int64_t progress_hear(struct progress *trial, pid_t process, const struct wire_progress *progress,
                      int64_t grid_ns)
{
    struct meter *meter = &trial->meter;
    int32_t counts = wire_counted_rank((int32_t)progress->counts) ? (int32_t)progress->counts
                                                                  : WIRE_COUNTS_COLLECTIVES;
    double units = 1.0 + (double)((uint64_t)progress->counts >> WIRE_FURTHER_UNITS_SHIFT);
    bool outranks = wire_counted_rank(counts) > wire_counted_rank(trial->totals.counts);
    int64_t silence_ns = grid_ns - trial->heard_ns;
    bool has_lapsed = silence_ns > SILENT_BLOCKS * (meter->block.end_ns - meter->block.start_ns);
    struct trial_pairs pairs = {0};

    if (!trial->totals.block_ns)
        return 0;
    if (!outranks && (counts != trial->totals.counts || (process != trial->counter && !has_lapsed)))
        return grid_ns + STANDING_BY_NS;
    if (!outranks)
        memcpy(&pairs, trial->totals.pairs, sizeof(pairs));
    if (process == trial->counter && progress->count <= trial->count)
        trial_doubt_last(&pairs);
    if (outranks || process != trial->counter || silence_ns < 0 ||
        silence_ns > longest_silence(trial, meter->block) || progress->count <= trial->count) {
        meter_start_over(meter, grid_ns);
    } else {
        double length_ns = (double)progress->at_ns - (double)progress->before_ns;
        length_ns = length_ns < 0                    ? 0
                    : length_ns < (double)silence_ns ? length_ns
                                                     : (double)silence_ns;
        units = fmin(units, (double)progress->count - (double)trial->count);
        meter_hear(meter,
                   (struct repetition){grid_ns - (int64_t)length_ns, grid_ns,
                                       (double)progress->count - units, (double)progress->count},
                   &pairs);
    }
    memcpy(trial->totals.pairs, &pairs, sizeof(pairs));
    trial->totals.counts = counts;
    trial->counter = process;
    trial->heard_ns = grid_ns;
    trial->count = progress->count;
    return meter_next_mark(meter);
}

/* In the other pauses the class has stepped aside, as it would have in a whole run. */
static bool is_not_the_classs(enum wire_pause pause)
{
    return pause == PAUSE_OFF || pause == PAUSE_BLIND || pause == PAUSE_CLOCK ||
           pause == PAUSE_STEPD_STOPPED || pause == PAUSE_DISPLACED || pause == PAUSE_SUSPENDED;
}

static void lose(struct progress *trial, int64_t pair, const char *cause)
{
    trial->meter.lost_pairs |= meter_bit(pair);
    trial->cause = cause;
}

static void end_pair(struct progress *trial, int64_t pair)
{
    struct wire_conduct *conduct = &trial->totals.conduct;
    bool is_lost = trial->meter.lost_pairs & meter_bit(pair);
    bool is_aside = !is_lost && trial->meter.aside_pairs & meter_bit(pair);

    conduct->blocks++;
    conduct->lost += is_lost;
    conduct->aside += is_aside;
    if (is_lost || is_aside)
        snprintf(conduct->cause, sizeof(conduct->cause), "%s", trial->cause);
    trial->meter.lost_pairs &= ~meter_bit(pair + 1);
    trial->meter.aside_pairs &= ~meter_bit(pair + 1);
    trial->aside_ns = 0;
}

static void book_until(struct progress *trial, struct block block, int64_t until_ns)
{
    if (is_not_the_classs(trial->pause)) {
        lose(trial, block.pair, wire_pause_name(trial->pause));
    } else if (trial->pause && block.has_class) {
        trial->aside_ns += until_ns - trial->reviewed_ns;
        if (trial->aside_ns * ASIDE_SHARE > block.end_ns - block.start_ns) {
            trial->meter.aside_pairs |= meter_bit(block.pair);
            trial->cause = wire_pause_name(trial->pause);
        }
    }
    if (until_ns == block.end_ns && block.ends_pair)
        end_pair(trial, block.pair);
    trial->reviewed_ns = until_ns;
}

/* On the busiest of the step's CPUs, since the last call. */
static uint32_t count_switches(struct progress *trial, const struct step *step,
                               const struct facts *facts)
{
    uint32_t most = 0;

    for (int cpu = 0; cpu < facts->observer.cpu_count && cpu < CPU_SETSIZE; cpu++) {
        uint32_t total = facts->observer.node->cpus[cpu].switches;
        if (CPU_ISSET(cpu, &step->terms.cpus) && total - trial->switches[cpu] > most)
            most = total - trial->switches[cpu];
        trial->switches[cpu] = total;
    }
    return most;
}

/* Where another step or a pause keeps the observer at work, a plain block pays for each switch. */
static void review_switches(struct progress *trial, const struct step_plan *step,
                            const struct facts *facts)
{
    int64_t length_ns = facts->now_ns - trial->switches_ns;

    if (!step->trial.wants_rest || !facts_tell_states(facts)) {
        trial->switches_ns = 0;
    } else if (length_ns >= SHORTEST_SAMPLE_NS) {
        if (count_switches(trial, step->step, facts) * SWITCH_EVERY_NS > length_ns &&
            trial->switches_ns)
            lose(trial, step->trial.block.pair, "observed");
        trial->switches_ns = facts->now_ns;
    }
}

void progress_review(struct progress *trial, const struct step_plan *step,
                     const struct facts *facts)
{
    const struct wire_windows *windows = &step->windows.totals;
    const struct blocks *blocks = &trial->meter.blocks;
    int64_t grid_ns = facts->grid_ns;

    if (!trial->totals.block_ns)
        return;
    /* After a jump of the clock, the marks so far are of another time. */
    if (grid_ns < trial->reviewed_ns - NS_PER_MS ||
        grid_ns - trial->reviewed_ns > longest_silence(trial, trial->meter.block)) {
        trial->reviewed_ns = grid_ns;
        trial->counter = 0;
        trial->heard_ns = 0;
        trial->meter.lost_pairs = trial->meter.aside_pairs = 0;
    }
    while (trial->reviewed_ns < grid_ns) {
        struct block block = blocks_at(blocks, trial->reviewed_ns);
        book_until(trial, block, ns_least(block.end_ns, grid_ns));
    }
    review_switches(trial, step, facts);
    if (step->trial.follows)
        lose(trial, step->trial.block.pair, "another step");
    trial->pause = plan_is_interrupted(step) ? step->pauses.now : PAUSE_NONE;
    trial->totals.conduct.overflowed = windows->overflowed >= OVERFLOWS_TO_SPOIL &&
                                       windows->overflowed * OVERFLOW_SHARE > windows->count;
}
