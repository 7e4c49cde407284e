#include "clocksync/kernel.h"
#include "tests/unit/clock_check.h"

static int64_t error_ns(struct timex timex)
{
    struct finding finding = {.estimate.bounded = true};

    kernel_judge(&timex, SEC, &finding);
    assert_true(finding.estimate.bounded == !finding.trouble);
    return estimate_at(&finding.estimate, SEC).error_ns;
}

TEST(the_flag_decides)
{
    assert_int_equal(error_ns((struct timex){.status = STA_UNSYNC}), CLOCKSYNC_UNBOUNDED);
    assert_int_equal(error_ns((struct timex){.status = STA_INS, .esterror = 40}), 40 * USEC);
}

TEST(an_offset_still_to_be_slewed_counts_in_either_unit)
{
    assert_int_equal(error_ns((struct timex){.offset = -7000}), 7 * MSEC);
    assert_int_equal(error_ns((struct timex){.offset = -7000, .status = STA_NANO}), 7 * USEC);
}

TEST(a_daemon_that_wrote_zero_and_died_100_seconds_ago)
{
    assert_near(error_ns((struct timex){.maxerror = 100 * 500}), 1500 * USEC, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_flag_decides),
        cmocka_unit_test(an_offset_still_to_be_slewed_counts_in_either_unit),
        cmocka_unit_test(a_daemon_that_wrote_zero_and_died_100_seconds_ago),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
