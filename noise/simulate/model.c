#include "noise/simulate/model.h"

#include <math.h>

struct stretch model_stretch(const struct model *model, double offset, double time)
{
    if (!model->scheduled)
        return (struct stretch){false, 0, INFINITY};

    struct span span = schedule_span(&model->schedule, (int64_t)(time + offset));
    return (struct stretch){span.favored, (double)span.start_ns - offset,
                            (double)span.end_ns - offset};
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
