/* Long work in the windows of a job of many nodes, on a simulated node. */
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#include <stdio.h>

static struct sim_step *step;

static void start(uint32_t flags, const char *globals)
{
    char policy[256];

    snprintf(policy, sizeof(policy), "ClockSource=none %s\nClassName=c\n", globals);
    sim_boot(8, policy);
    sim_join(step = sim_launch("c", 0, 8), flags);
    sim_run(SEC);
}

struct fate {
    int64_t late_ns;
    int64_t first_ns, longest_ns; /* of the times in which the job was not favored */
    int windows;
};

static struct fate run_cron(int64_t position_ns, int64_t length_ns)
{
    struct sim_thread *cron = sim_fork(NULL, "cron");
    struct fate fate = {0};

    sim_run_to(position_ns);
    sim_interrupt(WOKEN_BY_TIMER, cron, 3);
    for (int64_t ran_ns = 0, open_ns = 0; ran_ns < length_ns;) {
        sim_run(250 * USEC);
        bool is_open = !setting_is_realtime(step->tasks[3]->setting);
        fate.windows += is_open && !open_ns;
        open_ns = is_open ? open_ns + 250 * USEC : 0;
        fate.first_ns = fate.windows == 1 ? ns_most(fate.first_ns, open_ns) : fate.first_ns;
        fate.longest_ns = ns_most(fate.longest_ns, open_ns);
        fate.late_ns += is_open ? 0 : 250 * USEC;
        ran_ns += cron->state == OBSERVED_RUNNING ? 250 * USEC : 0;
    }
    sim_exit(cron);
    sim_run(3 * SEC);
    return fate;
}

TEST(it_gets_three_fifths_of_each_window_for_as_long_as_it_can_wait)
{
    for (int64_t position_ns = 0; position_ns < 900 * MSEC; position_ns += 110 * MSEC) {
        start(0, "");
        struct fate fate = run_cron(position_ns, 590 * MSEC);
        assert_int_equal(fate.windows, 10);
        assert_in_range(fate.longest_ns, 60 * MSEC, 61 * MSEC);
        assert_in_range(run_cron(position_ns, 100 * MSEC).first_ns, 60 * MSEC, 61 * MSEC);
        assert_string_equal(sim_told(step), "");
    }
}

TEST(its_last_window_stays_open_for_the_rest)
{
    start(0, "");
    struct fate fate = run_cron(0, 630 * MSEC);

    assert_int_equal(fate.windows, 10);
    assert_in_range(fate.longest_ns, 85 * MSEC, 95 * MSEC);
    assert_in_range(run_cron(0, 100 * MSEC).first_ns, 60 * MSEC, 61 * MSEC);
}

TEST(no_length_is_later_than_the_limit)
{
    static const int limits_s[] = {5, 10, 60};

    for (size_t i = 0; i < sizeof(limits_s) / sizeof(*limits_s); i++)
        for (int64_t length_ns = 250 * MSEC; length_ns < 2 * SEC; length_ns += 190 * MSEC) {
            char limit[32];
            snprintf(limit, sizeof(limit), "StarvationLimit=%ds", limits_s[i]);
            start(0, limit);
            assert_in_range(run_cron(length_ns % (900 * MSEC), length_ns).late_ns, 0,
                            limits_s[i] * SEC);
        }
}

TEST(once_that_has_not_sufficed_long_work_gets_whole_windows)
{
    start(0, "");
    assert_true(run_cron(0, 750 * MSEC).longest_ns > 150 * MSEC);
    assert_non_null(strstr(sim_told(step), "the work of cron"));

    struct fate fate = run_cron(0, 750 * MSEC);
    assert_int_equal(fate.windows, 8);
    assert_near(fate.longest_ns, 100 * MSEC, MSEC);
}

TEST(a_task_that_has_offered_to_wait_does_not_end_the_holding)
{
    start(0, "");
    struct sim_thread *scrubber = sim_fork(NULL, "scrubber");
    scrubber->setting.policy = SCHED_IDLE;
    sim_interrupt(WOKEN_BY_TIMER, scrubber, 5);
    sim_run(15 * SEC);
    sim_exit(scrubber);

    assert_in_range(run_cron(0, 100 * MSEC).first_ns, 60 * MSEC, 61 * MSEC);
}

TEST(a_job_of_one_node_gives_it_whole_windows)
{
    start(WIRE_ONE_NODE, "");

    assert_int_equal(run_cron(0, 590 * MSEC).windows, 6);
}

TEST(a_window_that_closes_on_it_counts_as_an_overflow)
{
    start(WIRE_REPORT, "");
    run_cron(0, 150 * MSEC);
    sim_leave(step);
    sim_run(100 * MSEC);
    sim_told(step);

    assert_int_equal(step->join.details.windows.overflowed, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gets_three_fifths_of_each_window_for_as_long_as_it_can_wait),
        cmocka_unit_test(its_last_window_stays_open_for_the_rest),
        cmocka_unit_test(no_length_is_later_than_the_limit),
        cmocka_unit_test(once_that_has_not_sufficed_long_work_gets_whole_windows),
        cmocka_unit_test(a_task_that_has_offered_to_wait_does_not_end_the_holding),
        cmocka_unit_test(a_job_of_one_node_gives_it_whole_windows),
        cmocka_unit_test(a_window_that_closes_on_it_counts_as_an_overflow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
