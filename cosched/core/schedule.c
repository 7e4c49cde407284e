#include "cosched/core/schedule.h"

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

bool schedule_period_valid(int64_t period_ns)
{
    if (period_ns >= NS_PER_S)
        return period_ns <= 60 * NS_PER_S && period_ns % NS_PER_S == 0;
    return period_ns >= 10 * NS_PER_MS && NS_PER_S % period_ns == 0;
}

struct schedule schedule_make(int64_t period_ns, int64_t duty, bool reserves)
{
    const int64_t most_of_a_second_ns = NS_PER_S - RESERVE_WINDOW_NS;

    if (reserves)
        duty = lesser(duty, most_of_a_second_ns * 10000 / NS_PER_S);
    int64_t favored_ns = period_ns * duty / 10000;
    return (struct schedule){period_ns, favored_ns,
                             reserves ? lesser(favored_ns, most_of_a_second_ns) : favored_ns};
}

bool schedule_flips(const struct schedule *schedule)
{
    return schedule->favored_ns < schedule->period_ns;
}

bool schedule_equal(const struct schedule *a, const struct schedule *b)
{
    return a->period_ns == b->period_ns && a->favored_ns == b->favored_ns &&
           a->longest_ns == b->longest_ns;
}

static int64_t spans_per_period(const struct schedule *schedule)
{
    return (schedule->favored_ns + schedule->longest_ns - 1) / schedule->longest_ns;
}

int schedule_flips_per_period(const struct schedule *schedule)
{
    return 2 * (int)spans_per_period(schedule);
}

struct span schedule_span(const struct schedule *schedule, int64_t grid_ns)
{
    int64_t position_ns =
        (grid_ns % schedule->period_ns + schedule->period_ns) % schedule->period_ns;
    int64_t period_start_ns = grid_ns - position_ns;
    int64_t last = spans_per_period(schedule) - 1;
    int64_t index = lesser(position_ns / NS_PER_S, last);
    int64_t start_ns = period_start_ns + index * NS_PER_S;
    int64_t end_ns = start_ns + lesser(schedule->longest_ns,
                                       schedule->favored_ns - index * schedule->longest_ns);

    if (grid_ns < end_ns)
        return (struct span){true, start_ns, end_ns};
    return (struct span){
        false, end_ns, index < last ? start_ns + NS_PER_S : period_start_ns + schedule->period_ns};
}

static int64_t shortest_window(const struct schedule *schedule)
{
    struct span first = schedule_span(schedule, schedule->longest_ns);
    return first.end_ns - first.start_ns;
}

/* Room for corrections of the offset, and for ordinary drift over `length_ns`. */
static int64_t slack(const struct schedule *schedule, int64_t length_ns)
{
    return lesser(shortest_window(schedule) / 4, NS_PER_MS + length_ns / 2000);
}

void phase_advance(struct phase *phase, const struct schedule *schedule, int64_t grid_ns,
                   int64_t monotonic_ns)
{
    int64_t slack_ns = slack(schedule, schedule->longest_ns);
    struct span span = schedule_span(schedule, grid_ns);

    if (!schedule_flips(schedule)) {
        *phase = (struct phase){.favored = true, .next_ns = INT64_MAX};
        return;
    }
    if (phase->favored) {
        /* A correction just after a flip must not undo it. */
        if (!span.favored && span.end_ns == phase->boundary_ns && span.end_ns - grid_ns < slack_ns)
            span = schedule_span(schedule, span.end_ns);
        if (span.favored && monotonic_ns < phase->limit_ns) {
            phase->next_ns = lesser(monotonic_ns + span.end_ns - grid_ns, phase->limit_ns);
            return;
        }
        /* A flip that is merely late still ends its window with the other nodes. */
        int64_t ended_ns = span.favored ? monotonic_ns : lesser(monotonic_ns, phase->next_ns);
        int64_t window_ns = shortest_window(schedule);
        phase->rest_until_ns =
            ended_ns + window_ns - slack(schedule, schedule->longest_ns + window_ns);
        phase->favored = false;
    }

    phase->boundary_ns = span.start_ns;
    phase->next_ns = monotonic_ns + span.end_ns - grid_ns;
    if (span.favored && monotonic_ns >= phase->rest_until_ns) {
        phase->favored = true;
        phase->limit_ns = phase->next_ns + slack_ns;
    } else if (span.favored) {
        phase->next_ns = lesser(phase->next_ns, phase->rest_until_ns);
    }
}
