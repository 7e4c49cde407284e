#include "cosched/daemon/serve/trial.h"

#include <string.h>

#define STANDING_BY_NS (60 * NS_PER_S) /* for the other processes, in case the counter ends */
#define SILENT_BLOCKS 4
#define LONGEST_SILENCE_NS (600 * NS_PER_S) /* that is booked, block by block */
#define OVERFLOWS_TO_SPOIL 2
#define OVERFLOW_SHARE 20 /* one in so many windows is tolerated */

_Static_assert(sizeof(struct trial_sums) == sizeof(((struct wire_trial *)0)->sums), "sent whole");

void progress_prepare(struct progress *trial, const struct step_plan *step)
{
    trial->totals = step->step->terms.details.trial;
    trial->totals.block_ns = step->block_ns;
}

static void end_block(struct progress *trial, int64_t block, double progress)
{
    int64_t block_ns = trial->totals.block_ns, pair_ns = block / 2 * 2 * block_ns;
    double made = (progress - trial->begun_at) * (double)block_ns /
                  (double)(trial->mark_ns - trial->begun_ns);
    struct trial_sums sums;

    *(trial_block_is_on(block) ? &trial->pair.on : &trial->pair.off) = made;
    if (block % 2 == 0) {
        trial->pair.number = block / 2;
    } else if (trial->pair.number == block / 2 && trial->void_ns < pair_ns) {
        memcpy(&sums, trial->totals.sums, sizeof(sums));
        trial_add_pair(&trial->series, &sums, trial->pair);
        memcpy(trial->totals.sums, &sums, sizeof(sums));
    }
}

static void pass_mark(struct progress *trial, double progress)
{
    int64_t block_ns = trial->totals.block_ns, block = trial->mark_ns / block_ns;
    bool starts_block = trial->mark_ns % block_ns == 0;

    if (starts_block && trial->begun_ns)
        end_block(trial, block - 1, progress);
    trial->begun_ns = trial->mark_ns;
    trial->begun_at = progress;
    trial->mark_ns = starts_block && !trial_block_is_on(block) ? trial->mark_ns + TRIAL_SETTLING_NS
                                                               : (block + 1) * block_ns;
}

static void start_over(struct progress *trial, int64_t grid_ns)
{
    trial->mark_ns = (grid_ns / trial->totals.block_ns + 1) * trial->totals.block_ns;
    trial->begun_ns = trial->pair.number = 0;
}

/* The message is the user's to forge, which can only spoil their own figure. */
int64_t progress_hear(struct progress *trial, pid_t process, const struct wire_progress *progress,
                      int64_t grid_ns)
{
    int64_t block_ns = trial->totals.block_ns;
    int32_t counts =
        wire_counted_rank(progress->counts) ? progress->counts : WIRE_COUNTS_COLLECTIVES;
    bool outranks = wire_counted_rank(counts) > wire_counted_rank(trial->totals.counts);
    bool has_lapsed = grid_ns - trial->heard_ns > SILENT_BLOCKS * block_ns;

    if (!block_ns)
        return 0;
    if (!outranks && (counts != trial->totals.counts || (process != trial->counter && !has_lapsed)))
        return grid_ns + STANDING_BY_NS;
    if (outranks) {
        trial->totals = (struct wire_trial){block_ns, counts, .spoiled = trial->totals.spoiled};
        trial->series.count = 0;
    }
    if (outranks || process != trial->counter || grid_ns - trial->heard_ns > LONGEST_SILENCE_NS ||
        grid_ns < trial->heard_ns || progress->count <= trial->count)
        start_over(trial, grid_ns);

    /* Between two units of progress, the work is taken to have gone on evenly. */
    double gap_ns = (double)progress->at_ns - (double)progress->before_ns;
    while (trial->mark_ns <= grid_ns) {
        double ahead = gap_ns > 0 ? (double)(grid_ns - trial->mark_ns) / gap_ns : 1;
        pass_mark(trial, (double)progress->count - (ahead < 1 ? ahead : 1));
    }
    trial->counter = process;
    trial->heard_ns = grid_ns;
    trial->count = progress->count;
    return trial->mark_ns;
}

bool progress_review(struct progress *trial, const struct step_plan *step, int64_t grid_ns)
{
    const struct wire_windows *windows = &step->windows.totals;
    enum wire_pause pause = step->pauses.now;
    bool spoils = trial->totals.block_ns && !trial->totals.spoiled &&
                  windows->overflowed >= OVERFLOWS_TO_SPOIL &&
                  windows->overflowed * OVERFLOW_SHARE > windows->count;
    bool is_void = pause == PAUSE_OFF || pause == PAUSE_BLIND || pause == PAUSE_CLOCK ||
                   pause == PAUSE_STEPD_STOPPED || pause == PAUSE_DISPLACED;

    if (is_void || trial->is_void)
        trial->void_ns = grid_ns;
    trial->is_void = is_void;
    trial->totals.spoiled |= spoils;
    return spoils;
}
