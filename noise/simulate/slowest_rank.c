#include "noise/simulate/extreme.h"

#include <math.h>
#include <stdlib.h>

#define MAX_COHORTS 8

/* The nodes that share one offset from grid time. */
struct cohort {
    struct nodes nodes;
    double soft_load; /* of its worst CPU */
    double offset;
    struct stretch stretch;
    int64_t windows;
    double latest_end; /* of the last window */
    double drained;    /* in a window: when its worst CPU has done the deferred work */
    double carried;    /* what that CPU still owes from earlier windows */
};

struct machine {
    struct model *model;
    double now;
    double waited; /* by an undisturbed rank, in the last step */
    int count;
    struct cohort cohorts[MAX_COHORTS];
};

static double worst_soft_load(const struct model *model, struct nodes nodes)
{
    double worst = 0;

    for (struct part part = {0}; part_next(model, nodes, &part);) {
        double load = 0;
        for (const struct source *s = model->sources; s < model->sources + model->source_count; s++)
            if (!s->hard && source_strikes(s, part.node, part.cpu))
                load += s->length / s->gap;
        worst = fmax(worst, load);
    }
    return worst;
}

static void *create(struct model *model)
{
    struct machine *machine = calloc(1, sizeof(*machine));

    if (!machine)
        return NULL;
    machine->model = model;
    machine->count = !model->scheduled || model->skew == 0 ? 1
                     : model->nodes < MAX_COHORTS          ? (int)model->nodes
                                                           : MAX_COHORTS;
    for (int i = 0; i < machine->count; i++) {
        struct cohort *cohort = &machine->cohorts[i];
        int64_t first = i ? cohort[-1].nodes.end : 0;
        cohort->nodes = (struct nodes){first, first + (model->nodes + i) / machine->count};
        cohort->soft_load = worst_soft_load(model, cohort->nodes);
        cohort->offset = model_offset(model, i, machine->count);
        cohort->stretch = model_stretch(model, cohort->offset, 0);
    }
    return machine;
}

/*
 * An elastic window is taken to be open on all nodes until the worst has done its work, as all wait
 * for that one. It then lingers nearly alone, which is left out.
 */
static void pass_boundary(struct machine *machine, struct cohort *cohort)
{
    struct stretch last = cohort->stretch, *next = &cohort->stretch;
    double deferred_for = last.favored ? last.end - last.start : 0, load = cohort->soft_load;
    double ended = last.end;

    last.end = fmax(last.end, cohort->latest_end);
    *next = model_next(machine->model, cohort->offset, last, ended);
    if (next->favored)
        return;
    double drain = fmax(extreme_delay(machine->model, SOFT, cohort->nodes,
                                      last.start + cohort->offset, deferred_for, 0),
                        cohort->carried ? cohort->carried + deferred_for * load / (1 - load) : 0);
    cohort->drained = next->start + drain;
    cohort->carried = fmax(0, cohort->drained - next->end);
    cohort->latest_end = next->end;
    next->end = fmin(next->end, fmax(next->least_end, ceil(cohort->drained)));
    model_count_window(machine->model, cohort->windows++, cohort->carried > 0);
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
            cohort->carried = fmax(cohort->carried, end - cut);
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
