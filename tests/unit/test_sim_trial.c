/* A trial on a simulated node. The test plays a job that is faster while it is favored. */
#include "cosched/core/trial.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

static struct sim_step *step;
static struct wire_progress progress;
static int64_t tell_ns;

static void start(const char *keys)
{
    sim_boot(64, keys);
    step = sim_launch("c", 0, 64);
    sim_join(step, WIRE_TRIAL);
    progress = (struct wire_progress){.counts = WIRE_COUNTS_COLLECTIVES};
    tell_ns = 0;
}

static bool is_on(void)
{
    return step->tasks[0]->setting.policy != SCHED_OTHER;
}

/* An iteration takes that long under the class, and a fifth longer without. */
static void compute(int64_t length_ns, int64_t grain_ns)
{
    for (int64_t end_ns = sim.now_ns + length_ns; sim.now_ns < end_ns;) {
        for (int64_t left_ns = grain_ns; left_ns > 0; left_ns -= is_on() ? 1200 * USEC : MSEC)
            sim_run(MSEC);
        progress.count++;
        progress.before_ns = progress.at_ns;
        progress.at_ns = sim.now_ns + sim.offset_ns;
        if (progress.at_ns >= tell_ns)
            tell_ns = sim_tell_progress(step->tasks[0], progress).window_start_ns;
    }
}

static struct trial_result result(void)
{
    struct trial_sums sums;

    sim_leave(step);
    sim_run(100 * MSEC);
    sim_told(step);
    memcpy(&sums, step->join.details.trial.sums, sizeof(sums));
    return trial_judge(&sums, step->join.details.trial.block_ns);
}

TEST(the_class_follows_the_blocks_on_time_and_nobody_is_told_of_a_pause)
{
    start("ClockSource=none\nClassName=c Window=elastic\n");

    for (int second = 0; second < 40; second++) {
        for (int64_t at_ns = MSEC; at_ns < SEC; at_ns += 850 * MSEC) {
            sim_run_to(at_ns);
            assert_int_equal(is_on(), trial_block_is_on((sim.now_ns + sim.offset_ns) / SEC));
            assert_int_equal(step->weight, is_on() ? 1 : 100);
        }
    }
    result();
    assert_string_equal(step->told, "");
    assert_near(step->join.details.paused_ns[PAUSE_TRIAL], 20 * SEC, 1100 * MSEC);
}

TEST(the_speed_up_is_found_at_a_fine_grain_and_a_coarse_one)
{
    for (int64_t grain_ns = 6 * MSEC; grain_ns < SEC / 4; grain_ns *= 20) {
        start("ClockSource=none\nClassName=c\n");
        compute(40 * SEC, grain_ns);
        struct trial_result got = result();
        assert_in_range(got.pairs, 16, 18);
        assert_in_range(1000 * got.value, 1185, 1215);
    }
}

TEST(a_grain_as_long_as_a_block_gives_no_result)
{
    start("ClockSource=none\nClassName=c\n");
    compute(60 * SEC, 1500 * MSEC);

    assert_false(result().is_told);
}

TEST(one_process_counts_and_its_own_calls_outrank_collectives)
{
    start("ClockSource=none\nClassName=c\n");
    compute(3 * SEC, 6 * MSEC);
    struct wire_progress other = progress;

    assert_true(sim_tell_progress(step->tasks[1], other).window_start_ns > other.at_ns + 30 * SEC);
    other.counts = WIRE_COUNTS_CALLS;
    assert_true(sim_tell_progress(step->tasks[1], other).window_start_ns <= other.at_ns + 2 * SEC);
    assert_true(sim_tell_progress(step->tasks[0], progress).window_start_ns >
                other.at_ns + 30 * SEC);
    assert_int_equal(sim_tell_progress(sim_fork(NULL, "stranger"), other).window_start_ns, 0);
}

TEST(blocks_in_which_the_node_was_switched_off_do_not_count)
{
    start("ClockSource=none\nClassName=c\n");
    compute(20 * SEC, 6 * MSEC);
    sim.switched_off = true;
    compute(20 * SEC, 6 * MSEC);

    assert_in_range(1000 * result().value, 1150, 1215);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_class_follows_the_blocks_on_time_and_nobody_is_told_of_a_pause),
        cmocka_unit_test(the_speed_up_is_found_at_a_fine_grain_and_a_coarse_one),
        cmocka_unit_test(a_grain_as_long_as_a_block_gives_no_result),
        cmocka_unit_test(one_process_counts_and_its_own_calls_outrank_collectives),
        cmocka_unit_test(blocks_in_which_the_node_was_switched_off_do_not_count),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
