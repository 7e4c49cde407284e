#include "noise/simulate/backlogs.h"

#include <math.h>
#include <stdlib.h>

#define MAX_COHORTS 8

/* The nodes that share one offset from grid time. */
struct cohort {
    struct nodes nodes;
    double offset;
    struct stretch stretch;
    int64_t windows;
    double nominal_end; /* of the last window */
    double drained;     /* in a window: when its worst CPU has done the deferred work */
    struct backlogs backlogs;
};

struct machine {
    struct model *model;
    struct model pooled;
    double now;
    double waited; /* by an undisturbed rank, in the last step */
    int count;
    struct cohort cohorts[MAX_COHORTS];
};

static void *create(struct model *model)
{
    struct machine *machine = calloc(1, sizeof(*machine));

    if (!machine)
        return NULL;
    machine->model = model;
    backlogs_pool(&machine->pooled, model);
    machine->count = !model->scheduled || model->skew == 0 ? 1
                     : model->nodes < MAX_COHORTS          ? (int)model->nodes
                                                           : MAX_COHORTS;
    for (int i = 0; i < machine->count; i++) {
        struct cohort *cohort = &machine->cohorts[i];
        int64_t first = i ? cohort[-1].nodes.end : 0;
        cohort->nodes = (struct nodes){first, first + (model->nodes + i) / machine->count};
        backlogs_start(&cohort->backlogs, model, &machine->pooled, cohort->nodes);
        cohort->offset = model_offset(model, i, machine->count);
        cohort->stretch = model_stretch(model, cohort->offset, 0);
    }
    return machine;
}

/* A window is taken to be open on all nodes until the worst has closed its own, as all wait. */
static void pass_boundary(struct machine *machine, struct cohort *cohort)
{
    struct stretch last = cohort->stretch, *next = &cohort->stretch;
    double ended = last.end;

    last.end = last.favored ? last.end : cohort->nominal_end;
    *next = model_next(machine->model, cohort->offset, last, ended);
    if (next->favored)
        return;
    bool overflows;
    cohort->drained = backlogs_drain(&cohort->backlogs, cohort->offset, *next, &overflows);
    cohort->nominal_end = next->end;
    next->end = fmax(next->least_end, cohort->drained);
    model_count_window(machine->model, cohort->windows++, overflows);
}

/* When the cohort's slowest CPU has done the work. */
static double finish(struct machine *machine, struct cohort *cohort, double work)
{
    struct model *model = machine->model;
    double now = machine->now, waited = machine->waited;

    while (work > 0) {
        while (now >= cohort->stretch.end)
            pass_boundary(machine, cohort);
        struct stretch stretch = cohort->stretch;
        if (!stretch.favored && now < cohort->drained) {
            now = fmin(cohort->drained, stretch.end);
            waited = now - stretch.start;
        }
        double piece = fmin(work, stretch.end - now);
        if (piece <= 0) {
            waited = 0;
            continue;
        }
        double end = now + piece +
                     extreme_delay(model, stretch.favored ? HARD : BOTH, cohort->nodes,
                                   now + cohort->offset, piece, waited);

        /* The favored span pre-empts a daemon, whose remaining work waits for the next window. */
        if (!stretch.favored && end > stretch.end) {
            double cut = fmax(
                fmin(end, stretch.end + piece),
                now + piece +
                    extreme_delay(model, HARD, cohort->nodes, now + cohort->offset, piece, waited));
            backlogs_add(&cohort->backlogs, end - cut, 0);
            end = cut;
        }
        now = end;
        work -= piece;
        waited = 0;
    }
    return now;
}

static double step(void *state, const struct superstep *superstep)
{
    struct machine *machine = state;
    double last = 0;

    if (superstep->grain == 0) /* a later one has taken it on */
        return machine->now;
    for (int i = 0; i < machine->count; i++)
        last = fmax(last, finish(machine, &machine->cohorts[i], superstep->grain));
    machine->waited = last + superstep->cost - machine->now - superstep->grain;
    machine->now = last + superstep->cost;
    return machine->now;
}

const struct engine slowest_rank_engine = {create, step};
