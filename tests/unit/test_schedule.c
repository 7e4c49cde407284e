#include "tests/unit/any_schedule.h"

#define SCHEDULES 2000

static int64_t favored_within(const struct schedule *schedule, int64_t from_ns, int64_t to_ns)
{
    int64_t sum_ns = 0;

    while (from_ns < to_ns) {
        struct span span = schedule_span(schedule, from_ns);
        assert_true(span.start_ns <= from_ns && from_ns < span.end_ns);
        if (span.favored)
            sum_ns += (span.end_ns < to_ns ? span.end_ns : to_ns) - from_ns;
        from_ns = span.end_ns;
    }
    return sum_ns;
}

/* `ends_ms` has the end of each favored span and window of the first period, and then 0. */
static void assert_boundaries(struct schedule schedule, const int *ends_ms)
{
    int64_t at_ns = 0;
    int flips = 0;

    for (; ends_ms[flips]; flips++) {
        struct span span = schedule_span(&schedule, at_ns);
        assert_int_equal(span.favored, flips % 2 == 0);
        assert_int_equal(span.start_ns, at_ns);
        assert_int_equal(span.end_ns, ends_ms[flips] * MSEC);
        at_ns = span.end_ns;
    }
    assert_int_equal(schedule_flips_per_period(&schedule), flips);
}

TEST(the_examples_of_the_manual)
{
    assert_boundaries(schedule_make(SEC, 9000, true), (int[]){900, 1000, 0});
    assert_boundaries(schedule_make(2 * SEC, 9000, true), (int[]){940, 1000, 1860, 2000, 0});
    assert_boundaries(schedule_make(5 * SEC, 8000, true),
                      (int[]){940, 1000, 1940, 2000, 2940, 3000, 3940, 4000, 4240, 5000, 0});
    assert_boundaries(schedule_make(100 * MSEC, 9000, true), (int[]){90, 100, 0});
    assert_boundaries(schedule_make(SEC, 9900, true), (int[]){940, 1000, 0});
    assert_boundaries(schedule_make(2 * SEC, 9000, false), (int[]){1800, 2000, 0});
    assert_boundaries(schedule_make(SEC, 9900, false), (int[]){990, 1000, 0});
}

TEST(a_duty_that_fills_whole_seconds_leaves_no_empty_span)
{
    assert_boundaries(schedule_make(2 * SEC, 4700, true), (int[]){940, 2000, 0});
    assert_boundaries(schedule_make(2 * SEC, 9400, true), (int[]){940, 1000, 1940, 2000, 0});
}

TEST(a_period_is_whole_seconds_or_divides_one)
{
    const int64_t good_us[] = {10000, 12500, 15625, 500000, 1000000, 7000000, 60000000};
    const int64_t bad_us[] = {-1000000, 0, 5000, 300000, 999999, 1500000, 61000000};

    for (size_t i = 0; i < sizeof(good_us) / sizeof(*good_us); i++) {
        assert_true(schedule_period_valid(good_us[i] * USEC));
        assert_false(schedule_period_valid(bad_us[i] * USEC));
    }
}

TEST(schedules_are_equal_if_their_boundaries_are)
{
    struct schedule capped = schedule_make(SEC, 9900, true),
                    plain = schedule_make(SEC, 9400, false),
                    split = schedule_make(2 * SEC, 9000, true),
                    whole = schedule_make(2 * SEC, 9000, false);

    assert_true(schedule_equal(&capped, &plain));
    assert_false(schedule_equal(&split, &whole));
    assert_false(schedule_equal(&plain, &split));
}

TEST(the_duty_is_exact_over_any_stretch_of_one_period)
{
    unsigned short seed[3] = {1};

    for (int i = 0; i < SCHEDULES; i++) {
        int64_t period_ns = any_period(seed), duty = any_duty(seed);
        int64_t from_ns = between(seed, -100 * SEC, 100 * SEC);
        bool reserves = i % 2;
        struct schedule schedule = schedule_make(period_ns, duty, reserves);

        assert_int_equal(favored_within(&schedule, from_ns, from_ns + period_ns),
                         period_ns * (reserves && duty > 9400 ? 9400 : duty) / 10000);
    }
}

/* The kernel's second starts at any moment, not on the grid. */
TEST(any_second_of_a_guarded_schedule_holds_60_ms_of_window)
{
    unsigned short seed[3] = {2};

    for (int i = 0; i < SCHEDULES; i++) {
        int64_t period_ns = any_period(seed);
        struct schedule schedule = schedule_make(period_ns, any_duty(seed), true);
        for (int j = 0; j < 20; j++) {
            int64_t from_ns = between(seed, 0, period_ns);
            assert_in_range(favored_within(&schedule, from_ns, from_ns + SEC), 0, 940 * MSEC);
        }
    }
}

TEST(spans_and_windows_alternate_from_each_multiple_of_the_period)
{
    unsigned short seed[3] = {3};

    for (int i = 0; i < SCHEDULES; i++) {
        int64_t period_ns = any_period(seed);
        struct schedule schedule = schedule_make(period_ns, any_duty(seed), i % 2);
        int64_t start_ns = between(seed, -1000, 100000000) * period_ns, at_ns = start_ns;

        for (int flip = 0; flip < schedule_flips_per_period(&schedule); flip++) {
            struct span span = schedule_span(&schedule, at_ns);
            assert_int_equal(span.favored, flip % 2 == 0);
            assert_int_equal(span.start_ns, at_ns);
            assert_int_equal(schedule_span(&schedule, span.end_ns - 1).start_ns, at_ns);
            at_ns = span.end_ns;
        }
        assert_int_equal(at_ns, start_ns + period_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_examples_of_the_manual),
        cmocka_unit_test(a_duty_that_fills_whole_seconds_leaves_no_empty_span),
        cmocka_unit_test(a_period_is_whole_seconds_or_divides_one),
        cmocka_unit_test(schedules_are_equal_if_their_boundaries_are),
        cmocka_unit_test(the_duty_is_exact_over_any_stretch_of_one_period),
        cmocka_unit_test(any_second_of_a_guarded_schedule_holds_60_ms_of_window),
        cmocka_unit_test(spans_and_windows_alternate_from_each_multiple_of_the_period),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
