/* That a step's totals have all of its time, each pause with its cause, on a simulated node. */
#include "cosched/core/tally.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#include <signal.h>
#include <string.h>

static struct sim_step *start(void)
{
    sim_boot(2, "ClockSource=kernel\nClassName=c\n");
    struct sim_step *step = sim_launch("c", 0, 2);

    sim_join(step, WIRE_REPORT);
    assert_true(step->admitted);
    return step;
}

/* The plugin takes the totals as they come. */
static void run(struct sim_step *step, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        sim_run(SEC);
        sim_told(step);
    }
}

static struct tally leave(struct sim_step *step)
{
    struct tally tally;
    int64_t paused_ns = 0;

    sim_leave(step);
    sim_run(MSEC);
    sim_told(step);
    memcpy(&tally, step->join.tally.totals, sizeof(tally));
    for (int pause = 0; pause < PAUSE_KINDS; pause++)
        paused_ns += step->join.details.paused_ns[pause];
    assert_int_equal(paused_ns, tally.spent_ns[USE_PAUSED] + tally.spent_ns[USE_OUT_OF_SYNC]);
    return tally;
}

TEST(the_time_without_a_daemon_is_booked_as_that_though_the_clock_is_stepped)
{
    for (int jump = -37; jump <= 37; jump += 37) {
        struct sim_step *step = start();
        int64_t since_ns = sim.now_ns;

        for (int crash = 0; crash < 2; crash++) {
            run(step, 5);
            sim_signal(SIM_DAEMON, SIGKILL);
            sim.offset_ns += jump * SEC;
            sim_run(3 * SEC);
            sim_start_daemon();
            sim_join(step, WIRE_REPORT | WIRE_REJOIN);
        }
        run(step, 2);

        struct tally tally = leave(step);
        assert_near(tally_total(&tally), sim.now_ns - since_ns, 5 * MSEC);
        /* Each daemon takes with it what it has booked since its last window. */
        assert_in_range(step->join.details.paused_ns[PAUSE_NO_DAEMON], 6 * SEC, 8 * SEC);
    }
}

TEST(the_words_are_those_of_the_longest_pause_whichever_came_last)
{
    for (int off_s = 3; off_s <= 9; off_s += 6) {
        struct sim_step *step = start();

        sim.switched_off = true;
        run(step, off_s);
        sim.switched_off = false;
        run(step, 2);
        sim.clock_lost = true;
        run(step, 6);

        struct tally tally = leave(step);
        assert_true(step->join.details.paused_ns[PAUSE_CLOCK] > 3 * SEC);
        assert_int_equal(tally.longest_pause, off_s > 6 ? PAUSE_OFF : PAUSE_CLOCK);
        assert_non_null(strstr(tally.longest_cause, off_s > 6 ? "switched off" : "clock"));
    }
}

TEST(a_pause_does_not_hide_an_exemption)
{
    struct sim_step *step = start();

    step->tasks[0]->limited = true;
    run(step, 3);
    sim.switched_off = true;
    run(step, 3);

    struct tally tally = leave(step);
    assert_non_null(strstr(tally.longest_cause, "switched off"));
    assert_non_null(strstr(tally.exemption, "RLIMIT_RTTIME"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_without_a_daemon_is_booked_as_that_though_the_clock_is_stepped),
        cmocka_unit_test(the_words_are_those_of_the_longest_pause_whichever_came_last),
        cmocka_unit_test(a_pause_does_not_hide_an_exemption),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
