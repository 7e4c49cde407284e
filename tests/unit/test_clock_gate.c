#include "tests/unit/clock_check.h"

#define LIMIT_NS MSEC

/* Updates once a second. Returns the seconds until the gate is open. */
static int seconds_to_open(struct clocksync_gate *gate, int64_t error_ns, int64_t *now_ns)
{
    int seconds = 0;

    for (; !clocksync_gate_update(gate, error_ns, LIMIT_NS, *now_ns) && seconds < 999; seconds++)
        *now_ns += SEC;
    return seconds;
}

TEST(the_first_good_reading_opens_it)
{
    struct clocksync_gate gate = {0};

    assert_false(clocksync_gate_update(&gate, CLOCKSYNC_UNBOUNDED, LIMIT_NS, SEC));
    assert_false(clocksync_gate_update(&gate, LIMIT_NS + 1, LIMIT_NS, 2 * SEC));
    assert_true(clocksync_gate_update(&gate, LIMIT_NS, LIMIT_NS, 2 * SEC + 1));
}

TEST(no_limit_admits_an_unbounded_error)
{
    struct clocksync_gate gate = {0};

    assert_false(clocksync_gate_update(&gate, CLOCKSYNC_UNBOUNDED, INT64_MAX, SEC));
}

TEST(it_reopens_soon_for_a_good_clock_and_late_for_a_marginal_one)
{
    struct clocksync_gate gate = {.open = true};
    int64_t now_ns = SEC;

    assert_false(clocksync_gate_update(&gate, LIMIT_NS + 1, LIMIT_NS, now_ns));
    assert_int_equal(seconds_to_open(&gate, LIMIT_NS / 2, &now_ns), 5);
    assert_false(clocksync_gate_update(&gate, LIMIT_NS + 1, LIMIT_NS, now_ns));
    assert_int_equal(seconds_to_open(&gate, LIMIT_NS - 1, &now_ns), 60);
}

TEST(an_error_that_hovers_at_the_limit_closes_it_once)
{
    for (unsigned short i = 0; i < 200; i++) {
        unsigned short seed[3] = {0x330e, i, 2};
        struct clocksync_gate gate = {.open = true};
        int changes = 0;

        for (int64_t now_ns = SEC; now_ns < 3600 * SEC; now_ns += SEC) {
            int64_t error_ns = (int64_t)(uniform(seed, 0.8, 1.2) * LIMIT_NS);
            bool was_open = gate.open;

            changes += clocksync_gate_update(&gate, error_ns, LIMIT_NS, now_ns) != was_open;
        }
        assert_int_equal(changes, 1);
    }
}

TEST(it_is_never_open_within_five_seconds_of_a_bad_reading)
{
    for (unsigned short i = 0; i < 200; i++) {
        unsigned short seed[3] = {0x330e, i, 3};
        struct clocksync_gate gate = {.open = true};
        int64_t bad_ns = -5 * SEC;

        for (int64_t now_ns = 1; now_ns < 600 * SEC; now_ns += (int64_t)uniform(seed, 1, 1.5e9)) {
            int64_t error_ns = (int64_t)(uniform(seed, 0, 1.1) * LIMIT_NS);

            if (error_ns > LIMIT_NS)
                bad_ns = now_ns;
            if (clocksync_gate_update(&gate, error_ns, LIMIT_NS, now_ns))
                assert_true(now_ns - bad_ns >= 5 * SEC);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_good_reading_opens_it),
        cmocka_unit_test(no_limit_admits_an_unbounded_error),
        cmocka_unit_test(it_reopens_soon_for_a_good_clock_and_late_for_a_marginal_one),
        cmocka_unit_test(an_error_that_hovers_at_the_limit_closes_it_once),
        cmocka_unit_test(it_is_never_open_within_five_seconds_of_a_bad_reading),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
