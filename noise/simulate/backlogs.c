#include "noise/simulate/backlogs.h"

#include "noise/random.h"

void backlogs_pool(struct model *pooled, const struct model *model)
{
    *pooled = (struct model){.nodes = model->nodes, .cpus = 1};
    for (const struct source *s = model->sources; s < model->sources + model->source_count; s++)
        if (s->kind == MOVING)
            pooled->sources[pooled->source_count++] =
                (struct source){s->gap / (double)s->cpus,
                                s->length / (double)model->cpus,
                                s->poisson,
                                MOVING,
                                .first_node = s->first_node,
                                s->end_node,
                                1};
}

static double share_of_windows(const struct model *model)
{
    return 1 - (double)model->schedule.favored_ns / (double)model->schedule.period_ns;
}

void backlogs_start(struct backlogs *backlogs, struct model *model, struct model *pooled,
                    struct nodes nodes)
{
    *backlogs = (struct backlogs){model, pooled, .nodes = nodes};
    for (struct part part = {0}; part_next(model, nodes, &part);) {
        double load = 0;
        for (const struct source *s = model->sources; s < model->sources + model->source_count; s++)
            if (s->kind != HARD && source_strikes(s, part.node, part.cpu))
                load += s->length / s->gap;
        backlogs->load = fmax(backlogs->load, load);
    }
    backlogs->piles_up = model->scheduled && backlogs->load >= share_of_windows(model);
}

void backlogs_add(struct backlogs *backlogs, double work, double late)
{
    struct backlog *last = &backlogs->all[backlogs->count ? backlogs->count - 1 : 0];

    if (work <= 0)
        return;
    if (backlogs->count == (backlogs->piles_up ? 1 : MAX_BACKLOGS))
        last->work = fmax(last->work, work);
    else
        backlogs->all[backlogs->count++] = (struct backlog){work, late};
}

static double draw_mean(struct backlogs *backlogs, double from, double length)
{
    struct model *model = backlogs->model, *pooled = backlogs->pooled;

    pooled->random = model->random;
    pooled->draws = model->draws;
    double mean = extreme_delay(pooled, MOVING, backlogs->nodes, from, length, 0);
    model->random = pooled->random;
    model->draws = pooled->draws;
    return mean;
}

static void draw(struct backlogs *backlogs, enum kinds kind, double from, double length)
{
    struct model *model = backlogs->model;
    double work = extreme_delay(model, kind, backlogs->nodes, from, length, 0);
    const struct source *longest = model->longest_hit;

    if (!longest)
        return;
    work = kind == MOVING ? model_spread(work, longest->length, draw_mean(backlogs, from, length))
                          : work * WINDOW_PACE;
    /* It stands for all such pieces of this span, and so is as late as the first of them. */
    double pieces =
        length / longest->gap * (double)(longest->cpus * (longest->end_node - longest->first_node));
    backlogs_add(backlogs, work, length * pow(random_uniform(&model->random), 1 / fmax(pieces, 1)));
}

/* Other nodes have been deferring work since their own windows closed, whatever held the job up. */
static void defer(struct backlogs *backlogs, double offset, struct stretch window)
{
    double length =
        fmin(window.start - backlogs->closed, (double)backlogs->model->schedule.period_ns);

    backlogs->closed = window.least_end;
    if (length <= 0)
        return;
    draw(backlogs, STAYING, window.start - length + offset, length);
    draw(backlogs, MOVING, window.start - length + offset, length);
}

/*
 * A node stops holding work back once that has failed. That is soon where the work never fits, and
 * is otherwise left out, which is cautious.
 */
double backlogs_drain(struct backlogs *backlogs, double offset, struct stretch window,
                      bool *overflows)
{
    const struct model *model = backlogs->model;
    bool holds =
        model_holds(model) && backlogs->load * (window.end - window.start) <
                                  share_of_windows(model) * (window.held_end - window.start);
    double drained = window.start;

    defer(backlogs, offset, window);
    int count = backlogs->count;
    *overflows = false;
    backlogs->count = 0;
    for (int i = 0; i < count; i++) {
        struct backlog each = backlogs->all[i];
        double done = ceil(window.start + each.work);
        double end = fmin(done, model_latest_end(model, offset, window, each.late, holds));
        *overflows |= done > window.end;
        drained = fmax(drained, end);
        double wait = fmax(0, model_next_opening(model, offset, window.start) - end);
        if (done > end)
            backlogs_add(backlogs, done - end + wait * backlogs->load / (1 - backlogs->load),
                         each.late + wait);
    }
    return drained;
}
