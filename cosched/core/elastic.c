#include "cosched/core/elastic.h"

#define SHORTEST_NS NS_PER_MS /* for the waiting tasks to get onto their CPUs */

struct opening elastic_opening(const struct schedule *schedule, int64_t floor_ns, int64_t grid_ns)
{
    struct span window = schedule_span(schedule, grid_ns);
    struct opening opening = {window.start_ns, floor_ns, window.end_ns};

    if (schedule->period_ns <= NS_PER_S) {
        opening.least_ns = floor_ns * schedule->period_ns / NS_PER_S;
    } else if (floor_ns) {
        int64_t since_ns = ((grid_ns + RESERVE_WINDOW_NS) % NS_PER_S + NS_PER_S) % NS_PER_S;
        int64_t usual_ns = grid_ns - since_ns;
        opening = (struct opening){ns_most(usual_ns, window.start_ns),
                                   usual_ns >= window.start_ns ? floor_ns : 0,
                                   ns_least(usual_ns + NS_PER_S, window.end_ns)};
    }
    opening.least_ns =
        ns_least(ns_most(opening.least_ns, SHORTEST_NS), opening.next_ns - opening.start_ns);
    return opening;
}

/* For a duty of 90, that is little more than the stock floor, which is lost to a large job anyway.
 */
int64_t elastic_held_length(const struct opening *opening)
{
    return ns_most(opening->least_ns, (opening->next_ns - opening->start_ns) / 5 * 3);
}

int64_t elastic_next_opening(const struct schedule *schedule, int64_t floor_ns, int64_t grid_ns)
{
    struct span span = schedule_span(schedule, grid_ns);

    if (span.favored)
        return span.end_ns;
    int64_t next_ns = elastic_opening(schedule, floor_ns, grid_ns).next_ns;
    return next_ns < span.end_ns ? next_ns : schedule_span(schedule, span.end_ns).end_ns;
}
