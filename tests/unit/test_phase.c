/* Follows schedules in simulated time, on clocks that step and slew. */
#include "tests/unit/any_schedule.h"

#define RUNS 600
#define MIDNIGHT_NS (1483228800 * SEC) /* that of the leap second of 2016 */

struct node {
    struct schedule schedule;
    struct phase phase;
    int64_t monotonic_ns;
    int64_t grid_ns;
    double slew;        /* of grid time against the monotonic clock */
    int64_t flipped_ns; /* monotonic */
    int64_t due_ns;     /* monotonic: the end of the favored span, as planned at its start */
};

/* These two are the promise of cosched.conf(5). */
static int64_t most_stretch(const struct schedule *schedule)
{
    return MSEC + schedule->longest_ns / 2000;
}

static int64_t least_window(const struct schedule *schedule)
{
    struct span first = schedule_span(schedule, schedule->longest_ns);
    return (first.end_ns - first.start_ns) * 3 / 4;
}

/* Wakes the node, and checks what must hold whatever the clock did. */
static void wake(struct node *node)
{
    bool was_favored = node->phase.favored;

    phase_advance(&node->phase, &node->schedule, node->grid_ns, node->monotonic_ns);
    assert_true(node->phase.next_ns > node->monotonic_ns);
    if (node->phase.favored && !was_favored) {
        struct span span = schedule_span(&node->schedule, node->grid_ns);
        assert_true(span.favored);
        if (node->flipped_ns)
            assert_true(node->monotonic_ns - node->flipped_ns >= least_window(&node->schedule));
        node->due_ns = node->monotonic_ns + span.end_ns - node->grid_ns;
    }
    if (node->phase.favored)
        assert_true(node->phase.next_ns <= node->due_ns + most_stretch(&node->schedule));
    if (node->phase.favored != was_favored)
        node->flipped_ns = node->monotonic_ns;
}

static struct node start(struct schedule schedule, int64_t grid_ns)
{
    struct node node = {.schedule = schedule, .monotonic_ns = SEC, .grid_ns = grid_ns};

    wake(&node);
    return node;
}

static struct node start_any(unsigned short seed[3])
{
    int64_t period_ns = any_period(seed), duty = any_duty(seed);
    struct schedule schedule = schedule_make(period_ns, duty, between(seed, 0, 1));

    return start(schedule, MIDNIGHT_NS + between(seed, 0, period_ns));
}

static void doze(struct node *node, int64_t ns)
{
    node->monotonic_ns += ns;
    node->grid_ns += ns + (int64_t)((double)ns * node->slew);
}

static void run_for(struct node *node, int64_t ns)
{
    int64_t end_ns = node->monotonic_ns + ns;

    while (node->phase.next_ns <= end_ns) {
        doze(node, node->phase.next_ns - node->monotonic_ns);
        wake(node);
    }
    doze(node, end_ns - node->monotonic_ns);
}

/* Returns how long after its boundary the next flip comes. */
static int64_t next_flip(struct node *node)
{
    for (bool was = node->phase.favored; node->phase.favored == was;)
        run_for(node, node->phase.next_ns - node->monotonic_ns);

    struct span span = schedule_span(&node->schedule, node->grid_ns);
    assert_int_equal(node->phase.favored, span.favored);
    assert_int_equal(node->phase.boundary_ns, span.start_ns);
    return node->grid_ns - span.start_ns;
}

static void assert_on_the_grid(struct node *node)
{
    for (int i = 0; i < 2 * schedule_flips_per_period(&node->schedule); i++)
        assert_int_equal(next_flip(node), 0);
}

TEST(on_a_steady_clock_each_flip_is_on_its_boundary)
{
    unsigned short seed[3] = {1};

    for (int i = 0; i < RUNS; i++) {
        struct node node = start_any(seed);
        assert_int_equal(node.phase.favored, schedule_span(&node.schedule, node.grid_ns).favored);
        assert_on_the_grid(&node);
    }
}

TEST(steps_either_way_stretch_no_span_and_the_grid_is_found_again)
{
    unsigned short seed[3] = {2};

    for (int i = 0; i < RUNS; i++) {
        struct node node = start_any(seed);
        int64_t period_ns = node.schedule.period_ns;
        const int64_t sizes_ns[] = {100 * USEC, 5 * MSEC, period_ns, 37 * SEC, 86400 * SEC};

        for (int j = 0; j < 100; j++) {
            int64_t size_ns = sizes_ns[between(seed, 0, 4)];
            run_for(&node, between(seed, 0, period_ns / (i % 2 ? 1 : 20)));
            node.grid_ns += between(seed, -size_ns, size_ns);
            if (between(seed, 0, 1)) /* else the step goes unnoticed until the timer fires */
                wake(&node);
        }
        run_for(&node, 3 * period_ns);
        assert_on_the_grid(&node);
    }
}

TEST(a_clock_that_stands_still_in_a_span_leaves_the_windows)
{
    struct node node = start(schedule_make(SEC, 9000, true), MIDNIGHT_NS);
    int windows = 0;

    node.slew = -1;
    for (int i = 0; i < 20; i++) {
        run_for(&node, node.phase.next_ns - node.monotonic_ns);
        windows += !node.phase.favored;
    }
    assert_in_range(windows, 5, 10);
}

TEST(slews_up_to_chronys_fastest_stretch_no_span)
{
    unsigned short seed[3] = {3};

    for (int i = 0; i < RUNS; i++) {
        struct node node = start_any(seed);
        for (int j = 0; j < 10; j++) {
            node.slew = uniform(seed, -1, 1) / 12;
            run_for(&node, between(seed, 0, 2 * node.schedule.period_ns));
        }
        node.slew = 0;
        run_for(&node, 3 * node.schedule.period_ns);
        assert_on_the_grid(&node);
    }
}

TEST(ordinary_drift_delays_no_flip)
{
    const int64_t tick_ns = 50 * MSEC; /* the daemon's, at which it reads grid time anew */
    unsigned short seed[3] = {4};

    for (int i = 0; i < RUNS; i++) {
        struct node node = start_any(seed);
        node.slew = i % 2 ? 200e-6 : -200e-6;
        for (int flips = 0; flips < 2 * schedule_flips_per_period(&node.schedule);) {
            bool was = node.phase.favored;
            int64_t wait_ns = node.phase.next_ns - node.monotonic_ns;
            doze(&node, wait_ns < tick_ns ? wait_ns : tick_ns);
            wake(&node);
            if (node.phase.favored != was) {
                assert_in_range(node.grid_ns - node.phase.boundary_ns, 0, 11 * USEC);
                flips++;
            }
        }
    }
}

TEST(a_leap_second_stretches_no_span)
{
    const int64_t periods_ns[] = {10 * MSEC, SEC, 2 * SEC, 7 * SEC, 60 * SEC};

    for (int i = 0; i < 20; i++) {
        int64_t period_ns = periods_ns[i % 5];
        struct node node = start(schedule_make(period_ns, 9000, i / 10), MIDNIGHT_NS - 90 * SEC);

        /* Linux repeats or skips the day's last second, a tick after it should. */
        run_for(&node, 90 * SEC + 4 * MSEC);
        node.grid_ns += i % 2 ? SEC : -SEC;
        wake(&node);
        run_for(&node, 2 * period_ns);
        assert_on_the_grid(&node);
    }
}

TEST(a_small_correction_just_after_a_flip_does_not_undo_it)
{
    for (int flips = 1; flips <= 2; flips++) {
        struct node node = start(schedule_make(SEC, 9000, true), MIDNIGHT_NS);
        for (int i = 0; i < flips; i++)
            next_flip(&node);
        node.grid_ns -= 300 * USEC;
        wake(&node);
        assert_int_equal(node.phase.favored, flips == 2);
        assert_on_the_grid(&node);
    }
}

TEST(a_late_flip_ends_its_window_with_the_other_nodes)
{
    struct node node = start(schedule_make(SEC, 9000, true), MIDNIGHT_NS);

    doze(&node, 960 * MSEC);
    wake(&node);
    assert_false(node.phase.favored);
    doze(&node, node.phase.next_ns - node.monotonic_ns);
    phase_advance(&node.phase, &node.schedule, node.grid_ns, node.monotonic_ns);
    assert_true(node.phase.favored);
    assert_int_equal(node.grid_ns, MIDNIGHT_NS + SEC);
}

TEST(a_window_that_was_slept_through_is_made_up)
{
    struct node node = start(schedule_make(SEC, 9000, true), MIDNIGHT_NS);

    doze(&node, 1200 * MSEC);
    wake(&node);
    assert_false(node.phase.favored);
    assert_near(next_flip(&node), 300 * MSEC, 2 * MSEC);
    assert_on_the_grid(&node);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_a_steady_clock_each_flip_is_on_its_boundary),
        cmocka_unit_test(steps_either_way_stretch_no_span_and_the_grid_is_found_again),
        cmocka_unit_test(a_clock_that_stands_still_in_a_span_leaves_the_windows),
        cmocka_unit_test(slews_up_to_chronys_fastest_stretch_no_span),
        cmocka_unit_test(ordinary_drift_delays_no_flip),
        cmocka_unit_test(a_leap_second_stretches_no_span),
        cmocka_unit_test(a_small_correction_just_after_a_flip_does_not_undo_it),
        cmocka_unit_test(a_late_flip_ends_its_window_with_the_other_nodes),
        cmocka_unit_test(a_window_that_was_slept_through_is_made_up),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
