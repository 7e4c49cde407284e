#include "noise/simulate/model.h"

#include <math.h>

struct stretch model_stretch(const struct model *model, double offset, double time)
{
    if (!model->scheduled)
        return (struct stretch){false, 0, INFINITY, INFINITY};

    struct span span = schedule_span(&model->schedule, (int64_t)(time + offset));
    struct opening opening = {span.start_ns, span.end_ns - span.start_ns, span.end_ns};
    if (model->elastic && !span.favored)
        opening = elastic_opening(&model->schedule, model->floor_ns, (int64_t)(time + offset));
    return (struct stretch){span.favored, (double)opening.start_ns - offset,
                            (double)opening.next_ns - offset,
                            (double)(opening.start_ns + opening.least_ns) - offset};
}

struct stretch model_next(const struct model *model, double offset, struct stretch last,
                          double time)
{
    if (time >= last.end)
        return model_stretch(model, offset, last.end);
    int64_t next_ns =
        elastic_next_opening(&model->schedule, model->floor_ns, (int64_t)(time + offset));
    return (struct stretch){true, time, (double)next_ns - offset, (double)next_ns - offset};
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
