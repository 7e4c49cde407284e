/* A trial on a simulated node. The test plays a job that is faster while it is favored. */
#include "cosched/core/trial.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#define POLICY                                                                                     \
    "ClockSource=none\nClassName=c\nClassName=pinned Pin=yes\nClassName=watch Favored=none\n"

static struct sim_step *step;
static struct blocks blocks;
static struct wire_progress progress;
static int64_t tell_ns;

static void join(void)
{
    blocks = blocks_make(SEC, sim.now_ns + sim.offset_ns);
    step->join.details.trial.origin_ns = blocks.origin_ns;
    sim_join(step, WIRE_TRIAL | WIRE_REPORT);
    progress = (struct wire_progress){.counts = WIRE_COUNTS_COLLECTIVES};
    tell_ns = 0;
}

static void start(int cpus)
{
    sim_boot(cpus + 2, POLICY);
    step = sim_launch("c", 0, cpus);
    join();
}

static struct block present(void)
{
    return blocks_at(&blocks, sim.now_ns + sim.offset_ns);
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
        sim_told(step);
        progress.count++;
        progress.before_ns = progress.at_ns;
        progress.at_ns = sim.now_ns + sim.offset_ns;
        if (progress.at_ns >= tell_ns)
            tell_ns = sim_tell_progress(step->tasks[0], progress).window_start_ns;
    }
}

static struct trial_result result(void)
{
    struct trial_pairs pairs;

    sim_leave(step);
    sim_run(100 * MSEC);
    sim_told(step);
    memcpy(&pairs, step->join.details.trial.pairs, sizeof(pairs));
    trial_end(&pairs);
    return trial_judge(&pairs, &blocks);
}

/* To the start of the last second of a block of that kind, before one of the other. */
static void run_to_change(bool has_class)
{
    do
        sim_run_to(MSEC);
    while (present().has_class != has_class ||
           blocks_at(&blocks, sim.now_ns + sim.offset_ns + SEC).has_class == has_class);
}

TEST(the_class_follows_the_blocks_and_the_observer_rests_wherever_a_plain_one_counts)
{
    start(384);

    for (int second = 0; second < 30; second++) {
        for (int64_t at_ns = 5 * MSEC; at_ns < 500 * MSEC; at_ns += 494 * MSEC) {
            sim_run_to(at_ns);
            sim_told(step);
            assert_int_equal(is_on(), present().has_class);
            assert_int_equal(step->weight, is_on() ? 1 : 100);
            assert_true(sim_observed()->rests == !is_on() || present().pair < 0);
        }
    }
    result();
    const struct wire_details *details = &step->join.details;
    assert_string_equal(step->told, "");
    for (int pause = PAUSE_OFF; pause < PAUSE_KINDS; pause++)
        assert_near(details->paused_ns[pause], pause == PAUSE_TRIAL ? 18500 * MSEC : 0,
                    pause == PAUSE_TRIAL ? 2 * SEC : 0);
    assert_int_equal(details->trial.conduct.aside + details->trial.conduct.lost, 0);
    assert_int_equal(details->windows.overflowed, 0);
    assert_true(step->noise.sums.seen_ns > 8 * SEC);
    assert_true(step->noise.sums.asleep_ns < step->noise.sums.ranks_ns / 100);
}

TEST(a_block_begins_as_any_period_does_with_the_work_since_the_last_windows_close)
{
    start(4);
    struct sim_thread *service = sim_fork(NULL, "indexer");

    run_to_change(true);
    sim_run_to(500 * MSEC);
    sim_interrupt(WOKEN_BY_TIMER, service, 0);
    sim_run_to(980 * MSEC);
    sim_sleep(service);
    run_to_change(false);

    sim_run_to(915 * MSEC);
    assert_false(is_on());
    sim_run_to(975 * MSEC);
    assert_int_equal(step->tasks[0]->setting.policy, SCHED_IDLE);
    sim_run_to(990 * MSEC);
    assert_true(setting_is_realtime(step->tasks[0]->setting));
}

TEST(what_changes_while_the_observer_rests_is_known_before_the_class_is_back)
{
    start(4);
    struct sim_thread *service = sim_fork(NULL, "indexer");

    run_to_change(true);
    sim_run_to(970 * MSEC);
    sim_interrupt(WOKEN_BY_TIMER, service, 0);
    sim_run_to(200 * MSEC);
    sim_exit(service);
    sim_exit(step->tasks[3]);
    int64_t wakes = sim.wakes[SIM_DAEMON];
    struct sim_thread *born = sim_fork(step->tasks[0], "worker");
    sim_run(100 * MSEC);
    assert_int_equal(sim.wakes[SIM_DAEMON], wakes);

    run_to_change(false);
    sim_run(SEC);
    assert_true(setting_is_realtime(born->setting));
    sim_run(10 * SEC);
    result();
    assert_string_equal(step->told, "");
    assert_int_equal(step->join.details.windows.overflowed, 0);
}

TEST(noise_that_a_half_attached_observer_sees_is_not_taken_for_the_jobs_requests)
{
    start(4);
    struct sim_thread *service = sim_fork(NULL, "sampler");

    sim.rests_by_half = true;
    run_to_change(false);
    assert_true(sim_observed()->rests);
    while (sim_observed()->rests) {
        sim_interrupt(WOKEN_BY_TIMER, service, 0);
        sim_run(5 * MSEC);
        sim_sleep(service);
        sim_run(15 * MSEC);
    }
    sim_run_to(100 * MSEC);
    sim_interrupt(WOKEN_BY_TIMER, service, 0);
    sim_run(100 * MSEC);
    assert_true(setting_is_realtime(step->tasks[0]->setting));
    assert_int_equal(service->state, OBSERVED_WAITING);
}

TEST(pinned_threads_stay_so_and_their_children_do_not)
{
    sim_boot(4, POLICY);
    step = sim_launch("pinned", 0, 1);
    step->join.cpus_per_task = 2;
    CPU_SET(1, &step->join.cpus);
    step->tasks[0]->cpus = step->join.cpus;
    sim_join(sim_launch("watch", 3, 1), WIRE_ONE_NODE);
    join();
    sim_behave(sim_clone(step->tasks[0]), 1);
    sim_run(5 * SEC);
    run_to_change(false);

    struct sim_thread *born = sim_clone(step->tasks[0]);
    sim_run(200 * MSEC);

    assert_int_equal(CPU_COUNT(&step->tasks[0]->cpus), 1);
    assert_int_equal(CPU_COUNT(&born->cpus), 2);
}

TEST(the_count_goes_on_when_the_clock_has_jumped_back)
{
    start(4);
    compute(4 * SEC, 6 * MSEC);
    sim.offset_ns -= 500 * MSEC;
    sim_run(300 * MSEC);
    compute(30 * SEC, 6 * MSEC);

    assert_true(result().is_told);
}

TEST(another_job_wakes_the_observer_and_keeps_it_awake)
{
    start(4);
    run_to_change(true);
    sim_run_to(100 * MSEC);
    sim_run_to(100 * MSEC);
    assert_true(sim_observed()->rests);

    sim_join(sim_launch("watch", 4, 2), WIRE_ONE_NODE);

    for (int i = 0; i < 50; i++) {
        sim_run(100 * MSEC);
        assert_false(sim_observed()->rests);
    }
}

TEST(beside_such_a_job_a_step_that_switches_often_loses_its_pairs)
{
    for (int often = 0; often < 2; often++) {
        start(8);
        sim_join(sim_launch("watch", 8, 1), WIRE_ONE_NODE);
        struct sim_thread *other = sim_clone(step->tasks[0]);
        for (int64_t end_ns = sim.now_ns + 10 * SEC; sim.now_ns < end_ns;) {
            sim_wake(step->tasks[0], other, 0);
            sim_sleep(step->tasks[0]);
            sim_run(20 * USEC);
            sim_wake(other, step->tasks[0], 0);
            sim_sleep(other);
            sim_run(often ? 400 * USEC : 4 * MSEC);
        }
        result();
        const struct wire_conduct *conduct = &step->join.details.trial.conduct;
        assert_in_range(conduct->lost, 3 * often, conduct->blocks * often);
        assert_string_equal(conduct->cause, often ? "observed" : "");
    }
}

TEST(a_trial_replaces_an_observer_that_cannot_rest_before_its_tasks_start)
{
    sim_boot(4, POLICY);
    struct sim_step *earlier = sim_launch("watch", 0, 1);
    sim_join(earlier, WIRE_ONE_NODE);
    sim_exit(earlier->tasks[0]);
    sim_leave(earlier);
    sim_run(SEC);

    step = sim_launch("c", 0, 4);
    join();
    run_to_change(false);

    assert_true(sim_observed()->rests);
    result();
    assert_int_equal(step->join.details.paused_ns[PAUSE_BLIND], 0);
}

TEST(the_jobs_script_keeps_to_the_blocks_of_its_ranks)
{
    sim_boot(4, POLICY);
    struct sim_step *script = sim_launch("c", 3, 1);
    script->join.step_id = WIRE_BATCH_STEP;
    sim_join(script, WIRE_TRIAL);
    sim_run(7 * SEC);
    step = sim_launch("c", 0, 3);
    step->join.job_id = script->join.job_id;
    join();

    for (int second = 0; second < 30; second++) {
        sim_run_to(400 * MSEC);
        assert_int_equal(sim_observed()->rests, !present().has_class);
        assert_int_equal(setting_is_realtime(script->tasks[0]->setting), present().has_class);
    }
}

TEST(the_speed_up_is_found_at_a_fine_grain_and_at_one_longer_than_the_first_blocks)
{
    for (int64_t grain_ns = 6 * MSEC; grain_ns < 2 * SEC; grain_ns *= 16) {
        start(4);
        compute(60 * SEC, grain_ns);
        struct trial_result got = result();
        assert_in_range(got.pairs, 6, 14);
        assert_in_range(1000 * got.value, 1185, 1215);
    }
}

TEST(one_process_counts_and_its_own_calls_outrank_an_optimizers_steps_and_those_collectives)
{
    start(4);
    compute(3 * SEC, 6 * MSEC);
    struct wire_progress other = progress;

    assert_true(sim_tell_progress(step->tasks[1], other).window_start_ns > other.at_ns + 30 * SEC);
    for (int i = 0; i < 2; i++) {
        struct wire_progress lesser = other;
        other.counts = i ? WIRE_COUNTS_CALLS : WIRE_COUNTS_STEPS;
        assert_true(sim_tell_progress(step->tasks[i + 1], other).window_start_ns <=
                    other.at_ns + 3 * SEC);
        assert_true(sim_tell_progress(step->tasks[i], lesser).window_start_ns >
                    other.at_ns + 30 * SEC);
    }
    assert_int_equal(sim_tell_progress(sim_fork(NULL, "stranger"), other).window_start_ns, 0);
}

TEST(blocks_in_which_the_node_was_switched_off_do_not_count)
{
    start(4);
    compute(20 * SEC, 6 * MSEC);
    sim.switched_off = true;
    compute(20 * SEC, 6 * MSEC);

    assert_in_range(1000 * result().value, 1185, 1215);
    assert_in_range(step->join.details.trial.conduct.lost, 3, 5);
    assert_string_equal(step->join.details.trial.conduct.cause, wire_pause_name(PAUSE_OFF));
}

TEST(a_step_that_is_paused_throughout_has_been_aside_in_its_blocks)
{
    start(4);
    sim_behave(sim_launch("c", 0, 1)->tasks[0], 1);

    compute(30 * SEC, 6 * MSEC);
    result();

    assert_true(wire_was_mostly_aside(&step->join.details.trial.conduct));
    assert_string_equal(step->join.details.trial.conduct.cause, wire_pause_name(PAUSE_NEIGHBOUR));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            the_class_follows_the_blocks_and_the_observer_rests_wherever_a_plain_one_counts),
        cmocka_unit_test(
            a_block_begins_as_any_period_does_with_the_work_since_the_last_windows_close),
        cmocka_unit_test(what_changes_while_the_observer_rests_is_known_before_the_class_is_back),
        cmocka_unit_test(
            noise_that_a_half_attached_observer_sees_is_not_taken_for_the_jobs_requests),
        cmocka_unit_test(pinned_threads_stay_so_and_their_children_do_not),
        cmocka_unit_test(the_count_goes_on_when_the_clock_has_jumped_back),
        cmocka_unit_test(another_job_wakes_the_observer_and_keeps_it_awake),
        cmocka_unit_test(beside_such_a_job_a_step_that_switches_often_loses_its_pairs),
        cmocka_unit_test(a_trial_replaces_an_observer_that_cannot_rest_before_its_tasks_start),
        cmocka_unit_test(the_jobs_script_keeps_to_the_blocks_of_its_ranks),
        cmocka_unit_test(
            the_speed_up_is_found_at_a_fine_grain_and_at_one_longer_than_the_first_blocks),
        cmocka_unit_test(
            one_process_counts_and_its_own_calls_outrank_an_optimizers_steps_and_those_collectives),
        cmocka_unit_test(blocks_in_which_the_node_was_switched_off_do_not_count),
        cmocka_unit_test(a_step_that_is_paused_throughout_has_been_aside_in_its_blocks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
