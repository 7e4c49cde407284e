#include "noise/simulate/model.h"

#include <math.h>

/* As the benchmarks window and window-spread show them. */
#define OWN_IN_WINDOW 500e3
#define SPREADING_DELAY 4e6
#define SPREADING_PACE 1.15

struct stretch model_stretch(const struct model *model, double offset, double time)
{
    if (!model->scheduled)
        return (struct stretch){false, 0, INFINITY, INFINITY, INFINITY};

    struct span span = schedule_span(&model->schedule, (int64_t)(time + offset));
    struct opening opening = {span.start_ns, span.end_ns - span.start_ns, span.end_ns};
    if (model->elastic && !span.favored)
        opening = elastic_opening(&model->schedule, model->floor_ns, (int64_t)(time + offset));
    double end = (double)opening.next_ns - offset;
    double counts_from = (double)opening.start_ns - offset + (model->floor_ns ? OWN_IN_WINDOW : 0);
    double least_end = fmax(time, fmin(end, counts_from + (double)opening.least_ns));
    double held_end = fmin(end, counts_from + (double)elastic_held_length(&opening));
    return (struct stretch){span.favored, time, end, least_end,
                            model->long_work == LONG_WORK_FLOOR ? least_end
                                                                : fmax(least_end, held_end)};
}

double model_next_opening(const struct model *model, double offset, double time)
{
    return (double)elastic_next_opening(&model->schedule, model->elastic ? model->floor_ns : 0,
                                        (int64_t)(time + offset)) -
           offset;
}

struct stretch model_next(const struct model *model, double offset, struct stretch last,
                          double time)
{
    if (time >= last.end)
        return model_stretch(model, offset, time);
    double end = model_next_opening(model, offset, time);
    return (struct stretch){true, time, end, end, end};
}

bool model_holds(const struct model *model)
{
    return model->elastic && model->nodes > 1 &&
           (model->long_work == LONG_WORK_HELD || model->long_work == LONG_WORK_FLOOR);
}

double model_latest_end(const struct model *model, double offset, struct stretch window,
                        double late, bool holds)
{
    if (model->long_work == LONG_WORK_UNTIL_DONE)
        return INFINITY;
    if (!holds)
        return late + UNSEEN_LATENESS_NS < ELASTIC_LATEST_NS ? window.end : INFINITY;
    double wait = model_next_opening(model, offset, window.start) - window.held_end;
    return late + wait + ELASTIC_MARGIN_NS < ELASTIC_LATEST_NS ? window.held_end : INFINITY;
}

double model_spread(double work, double longest_piece, double mean)
{
    return fmin(work * WINDOW_PACE, SPREADING_DELAY + SPREADING_PACE * fmax(longest_piece, mean));
}

bool source_strikes(const struct source *source, int64_t node, int64_t cpu)
{
    return node >= source->first_node && node < source->end_node && cpu < source->cpus;
}

double model_offset(const struct model *model, int64_t index, int64_t count)
{
    return count > 1 ? floor(model->skew * (double)index / (double)(count - 1)) : 0;
}

void model_count_window(struct model *model, int64_t index, bool overflowed)
{
    if (index >= MAX_WINDOWS)
        return;
    model->overflowed[index] |= overflowed;
    if (index >= model->windows)
        model->windows = index + 1;
}
