#include "cosched/core/tally.h"
#include "tests/unit/clock_check.h"

static const struct schedule schedule = {NS_PER_S, 900 * NS_PER_MS, 900 * NS_PER_MS};

TEST(a_short_outage_still_shows_after_a_week)
{
    struct tally tally = {0};
    int outages = 0;

    tally_start(&tally, &schedule, 1, 1);
    tally_spend(&tally, USE_OUT_OF_SYNC, 0, NS_PER_MS);
    for (int second = 0; second < 7 * 86400; second++)
        tally_spend(&tally, USE_FAVORED, 0, NS_PER_S);
    for (int i = 0; i < TALLY_SLOTS; i++)
        outages += tally.timeline[i] == USE_OUT_OF_SYNC;
    assert_int_equal(tally.timeline[0], USE_OUT_OF_SYNC);
    assert_int_equal(outages, 1);
    assert_in_range(tally_total(&tally) / tally.slot_ns, TALLY_SLOTS / 2, TALLY_SLOTS);
}

TEST(detached_threads_take_their_share)
{
    struct tally tally = {0};

    tally_start(&tally, &schedule, 1, 1);
    tally_spend(&tally, USE_FAVORED, 0.25, 1000);
    assert_int_equal(tally.spent_ns[USE_FAVORED], 750);
    assert_int_equal(tally.spent_ns[USE_DETACHED], 250);
}

TEST(the_time_between_two_daemons_counts_as_paused_whatever_the_grid_does)
{
    struct tally tally = {0};

    tally_start(&tally, &schedule, 100, 1000);
    tally_spend(&tally, USE_FAVORED, 0, 30);
    tally_start(&tally, &schedule, 90, 1050);
    assert_int_equal(tally.start_ns, 100);
    assert_int_equal(tally.spent_ns[USE_PAUSED], 20);
}

TEST(a_daemon_that_left_no_totals_loses_none_of_the_time)
{
    struct tally tally = {.since_ns = 1000};

    tally_start(&tally, &schedule, 150, 1050);
    assert_int_equal(tally.start_ns, 100);
    assert_int_equal(tally.spent_ns[USE_PAUSED], 50);
}

TEST(causes_that_are_newer_than_the_tally_are_not_counted_twice)
{
    struct tally tally = {0};

    tally_start(&tally, &schedule, 100, 1000);
    tally_spend(&tally, USE_OUT_OF_SYNC, 0, 10);
    tally_start(&tally, &schedule, 150, 1050);
    assert_int_equal(tally_unexplained(&tally, (int64_t[]){10, 25}, 2), 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_outage_still_shows_after_a_week),
        cmocka_unit_test(detached_threads_take_their_share),
        cmocka_unit_test(the_time_between_two_daemons_counts_as_paused_whatever_the_grid_does),
        cmocka_unit_test(a_daemon_that_left_no_totals_loses_none_of_the_time),
        cmocka_unit_test(causes_that_are_newer_than_the_tally_are_not_counted_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
