/* Adding what happens to a step to the node's counters, as it happens. */
#include "cosched/daemon/serve/parts.h"

#include <stdio.h>
#include <string.h>

static struct class_counters *find_class(const char *name)
{
    struct class_counters *classes = counters_mapped()->classes;

    for (struct class_counters *one = classes + 1; one < classes + COUNTED_CLASSES; one++) {
        if (!one->is_named) {
            snprintf(one->name, sizeof(one->name), "%s", name);
            one->is_named = true;
        }
        if (!strncmp(one->name, name, sizeof(one->name)))
            return one;
    }
    return classes;
}

/* The counts that follow from the step's own totals. */
static void read_totals(const struct step_books *step, int64_t counts[COUNTS])
{
    const struct wire_windows *windows = &step->plan->windows.totals;
    const struct wire_rescues *rescues = &step->plan->waits.totals;

    counts[COUNT_WINDOWS] = windows->count;
    counts[COUNT_OVERFLOWED] = windows->overflowed;
    counts[COUNT_WINDOW_NS] = windows->total_ns;
    counts[COUNT_RESCUES] = rescues->count;
    counts[COUNT_HELD_UP_NS] = rescues->held_up_ns;
    for (int use = 0; use < USES; use++)
        counts[COUNT_SPENT_NS + use] = step->totals.tally.spent_ns[use];
    for (int pause = 0; pause < PAUSE_KINDS; pause++)
        counts[COUNT_PAUSED_NS + pause] = step->totals.paused_ns[pause];
}

/* What a rejoining step brings with it, the last daemon has counted. */
void counting_start(struct step_books *step)
{
    struct counting *counting = &step->counting;
    bool rejoins = step->step->terms.flags & WIRE_REJOIN;

    counting->class = find_class(step->step->terms.class.name);
    counting->class->counts[rejoins ? COUNT_REJOINED : COUNT_ADMITTED]++;
    read_totals(step, counting->counted);
}

void counting_add_totals(struct step_books *step)
{
    struct counting *counting = &step->counting;
    int64_t totals[COUNTS] = {0};

    read_totals(step, totals);
    for (int i = 0; i < COUNTS; i++) {
        if (totals[i] <= counting->counted[i])
            continue;
        counting->class->counts[i] += (double)(totals[i] - counting->counted[i]);
        counting->counted[i] = totals[i];
    }
}

void counting_add_cause(struct step_books *step, int32_t kind, const char *name, int64_t taken_ns,
                        int64_t now_ns)
{
    if (taken_ns <= 0)
        return;
    step->counting.class->counts[COUNT_TAKEN_NS] += (double)taken_ns;
    labels_choose(counters_mapped(), kind, name, taken_ns, now_ns)->taken_ns += (double)taken_ns;
}

void counting_add_second(struct step_books *step, int64_t now_ns)
{
    const struct noise_second *second = &step->noise.second;
    const struct noise_cause *causes = step->noise.kept.sums.causes;
    double *counts = step->counting.class->counts;

    counts[COUNT_OBSERVED_NS] += (double)(now_ns - second->since_ns);
    counts[COUNT_STALLED_NS] += (double)second->stalled_ns;
    counts[COUNT_RANKS_NS] += (double)second->ranks_ns;
    /* What has no place in the step's table has been counted as it came. */
    for (int i = 1; i < NOISE_CAUSES; i++)
        counting_add_cause(step, causes[i].kind, causes[i].name, second->taken_ns[i], now_ns);
}
