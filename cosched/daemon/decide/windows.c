#include "cosched/daemon/decide/windows.h"

#include <stdlib.h>

#define SLACK_NS (2 * NS_PER_MS)          /* for drift, and for corrections of the clock */
#define NOT_WORTH_IT_NS (500 * NS_PER_US) /* so close to its end, a window may as well run on */

void windows_set_floor(struct windows *windows, const struct job_class *class, int64_t floor_ns)
{
    windows->totals.elastic = class->elastic;
    windows->totals.floor_ns = floor_ns;
}

static void book(struct windows *windows, int64_t now_ns)
{
    struct wire_windows *totals = &windows->totals;

    totals->count++;
    totals->last_ns = now_ns - windows->opened_ns;
    totals->total_ns += totals->last_ns;
    totals->longest_ns = ns_most(totals->longest_ns, totals->last_ns);
    windows->opened_ns = 0;
}

static bool stays_closed(struct windows *windows, int64_t grid_ns, int64_t now_ns)
{
    windows->next_ns = ns_least(now_ns + windows->opening.next_ns - grid_ns, windows->limit_ns);
    return now_ns < windows->next_ns;
}

static bool has_jumped(const struct windows *windows, int64_t grid_ns, int64_t now_ns)
{
    return llabs(now_ns + windows->opening.next_ns - grid_ns + SLACK_NS - windows->limit_ns) >
           SLACK_NS;
}

bool windows_follow(struct windows *windows, const struct job_class *class,
                    const struct phase *phase, bool paused, int64_t grid_ns, int64_t now_ns)
{
    if (windows->is_closed && phase->favored && has_jumped(windows, grid_ns, now_ns))
        windows->rest_until_ns = now_ns + windows->opening.least_ns + windows->totals.floor_ns;
    if (now_ns >= windows->rest_until_ns)
        windows->rest_until_ns = 0;
    bool favored = phase->favored && !windows->rest_until_ns;

    windows->is_closed =
        windows->is_closed && !phase->favored && !paused && stays_closed(windows, grid_ns, now_ns);
    if (windows->opened_ns && favored) {
        windows->ended_ns = windows->opened_ns;
        book(windows, now_ns);
    }
    if (favored || paused || windows->is_closed) {
        windows->opened_ns = 0;
        return false;
    }
    /* After a jump of the clock the step rests where the grid has no window, and does so fully. */
    struct opening opening = {grid_ns, INT64_MAX / 2, grid_ns};
    if (!schedule_span(&class->schedule, grid_ns).favored)
        opening = elastic_opening(&class->schedule, windows->totals.floor_ns, grid_ns);
    if (!windows->opened_ns) {
        windows->opened_ns = windows->look_ns = now_ns;
        windows->realtime_ns = 0;
    }
    windows->began_ns = ns_most(windows->opened_ns, now_ns - (grid_ns - opening.start_ns));
    windows->opening = opening;
    windows->look_ns = ns_most(windows->look_ns, windows_floor_end(windows));
    return true;
}

int64_t windows_floor_end(const struct windows *windows)
{
    return windows->began_ns + windows->opening.least_ns + windows->realtime_ns;
}

int64_t windows_held_end(const struct windows *windows)
{
    return windows->began_ns + elastic_held_length(&windows->opening) + windows->realtime_ns;
}

int64_t windows_next(const struct windows *windows)
{
    return windows->is_closed       ? windows->next_ns
           : windows->rest_until_ns ? windows->rest_until_ns
                                    : INT64_MAX;
}

bool windows_try_closing(struct windows *windows, const struct phase *phase, int64_t done_ns,
                         int64_t grid_ns, int64_t now_ns)
{
    int64_t end_ns = ns_least(now_ns + windows->opening.next_ns - grid_ns, phase->next_ns);

    windows->look_ns = done_ns = ns_most(done_ns, windows_floor_end(windows));
    if (now_ns < done_ns || end_ns - now_ns < NOT_WORTH_IT_NS) {
        windows->look_ns = now_ns < done_ns ? done_ns : now_ns + NOT_WORTH_IT_NS;
        return false;
    }
    book(windows, now_ns);
    windows->is_closed = true;
    windows->limit_ns = end_ns + SLACK_NS;
    return true;
}

void windows_judge(struct windows *windows, bool overflowed)
{
    windows->totals.overflowed += overflowed;
    windows->ended_ns = 0;
}
