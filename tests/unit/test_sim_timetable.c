/* That the daemon wakes for all that needs it, and for nothing else, on a simulated node. */
#include "cosched/core/blocks.h"
#include "cosched/core/tally.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#define RANKS 8
#define POLICY                                                                                     \
    "ClockSource=kernel\nClassName=fixed Window=fixed\nClassName=elastic Window=elastic\n"         \
    "ClassName=fast Period=100ms Window=fixed\nClassName=fast-elastic Period=100ms\n"              \
    "ClassName=slow Period=5s Duty=80 Window=fixed\nClassName=slow-elastic Period=5s Duty=80\n"    \
    "ClassName=always Favored=nice:-5 Duty=100\n"

static struct sim_step *join(const char *class_name, uint32_t flags)
{
    struct sim_step *step = sim_launch(class_name, 0, RANKS);

    sim_join(step, flags);
    assert_true(step->admitted);
    sim_run(2 * SEC);
    return step;
}

static struct sim_step *start(const char *class_name, uint32_t flags)
{
    sim_boot(RANKS, POLICY);
    return join(class_name, flags);
}

static long count_wakes(int64_t from_ns, int64_t to_ns)
{
    sim_run_to(from_ns);
    long before = sim.wakes[SIM_DAEMON];
    sim_run(to_ns - from_ns);
    return sim.wakes[SIM_DAEMON] - before;
}

static void assert_sleeps_between(int64_t from_ns, int64_t to_ns)
{
    for (int second = 0; second < 11; second++)
        assert_int_equal(count_wakes(from_ns, to_ns), 0);
}

/* Until the last second of a trial's block of that kind, after which comes one of the other. */
static void run_to_last_block(struct sim_step *step, bool has_class)
{
    sim_run(2 * SEC);
    sim_told(step);
    struct blocks blocks = {SEC, step->join.details.trial.origin_ns};

    do
        sim_run_to(100 * MSEC);
    while (blocks_at(&blocks, sim.now_ns + sim.offset_ns).has_class != has_class ||
           blocks_at(&blocks, sim.now_ns + sim.offset_ns + SEC).has_class == has_class);
}

/* From a window's events the daemon learns that a job does not poll for this task. */
static void make_known(struct sim_thread *stepd)
{
    sim_run_to(910 * MSEC);
    sim_interrupt(WOKEN_BY_TIMER, stepd, 1);
    sim_run(5 * MSEC);
    sim_sleep(stepd);
}

static struct wire_details leave(struct sim_step *step)
{
    sim_leave(step);
    sim_run(100 * MSEC);
    sim_told(step);
    return step->join.details;
}

TEST(the_favored_span_is_left_alone_at_every_period)
{
    static const struct {
        const char *name;
        int64_t until_ns;
    } classes[] = {{"fixed", 895 * MSEC}, {"elastic", 895 * MSEC},
                   {"fast", 85 * MSEC},   {"fast-elastic", 85 * MSEC},
                   {"slow", 235 * MSEC},  {"slow-elastic", 235 * MSEC}};

    for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++) {
        start(classes[i].name, WIRE_REPORT);
        assert_sleeps_between(5 * MSEC, classes[i].until_ns);
    }
}

TEST(the_nominal_start_of_a_span_wakes_nobody_once_the_window_has_closed)
{
    struct sim_step *step = start("elastic", WIRE_REPORT);

    sim_run_to(970 * MSEC);
    memset(sim.calls, 0, sizeof(sim.calls));
    sim_run(900 * MSEC);
    assert_memory_equal(sim.calls, (__typeof__(sim.calls)){0}, sizeof(sim.calls));

    sim_run(10 * SEC);
    leave(step);
    assert_near((int)(1000 * tally_favored_share((struct tally *)step->join.tally.totals)), 900,
                15);
}

TEST(a_step_without_windows_is_disturbed_at_the_same_instant_on_every_node)
{
    sim_boot(RANKS, POLICY);
    sim.offset_ns += 300 * MSEC;
    join("always", 0);
    assert_sleeps_between(5 * MSEC, 930 * MSEC);
}

TEST(a_step_that_needs_no_clock_is_not_disturbed_by_the_search_for_one)
{
    sim_boot(RANKS, POLICY);
    sim.clock_lost = true;
    join("fixed", WIRE_ONE_NODE);
    assert_sleeps_between(5 * MSEC, 895 * MSEC);
}

TEST(a_displaced_batch_script_does_not_disturb_its_step)
{
    sim_boot(RANKS, POLICY);
    struct sim_step *script = sim_launch("slow", 0, 1), *step = sim_launch("fixed", 0, RANKS);

    script->join.step_id = WIRE_BATCH_STEP;
    step->join.job_id = script->join.job_id;
    sim_join(script, 0);
    sim_sleep(script->tasks[0]);
    sim_join(step, 0);
    assert_true(step->admitted);
    sim_run(2 * SEC);
    assert_sleeps_between(5 * MSEC, 895 * MSEC);

    sim_leave(step);
    sim_run_to(100 * MSEC);
    assert_true(setting_is_realtime(script->tasks[0]->setting));
}

TEST(the_group_weighs_little_again_in_a_window_that_follows_a_short_detachment)
{
    struct sim_step *step = start("fixed", 0);

    sim_run_to(880 * MSEC);
    sim_ask(step->tasks[0], WIRE_DETACH);
    sim_run(5 * MSEC);
    sim_ask(step->tasks[0], WIRE_ATTACH);
    sim_run_to(960 * MSEC);
    assert_int_equal(step->weight, 1);
}

TEST(a_window_that_ends_a_trials_block_is_judged_too)
{
    struct sim_step *step = start("fixed", WIRE_TRIAL);
    struct sim_thread *service = sim_fork(NULL, "indexer");

    run_to_last_block(step, true);
    sim_interrupt(WOKEN_BY_TIMER, service, 0);
    sim_run_to(20 * MSEC);
    sim_sleep(service);
    sim_run(2 * SEC);
    assert_int_equal(leave(step).windows.overflowed, 1);
}

TEST(waiting_in_a_pause_is_not_booked_as_held_up)
{
    struct sim_step *step = start("fixed", WIRE_TRIAL);
    struct sim_thread *server = sim_fork(NULL, "server");

    run_to_last_block(step, false);
    sim_run_to(940 * MSEC);
    CPU_SET(1, &sim.stolen);
    sim_wake(step->tasks[0], server, 1);
    sim_sleep(step->tasks[0]);
    sim_run(20 * MSEC);
    CPU_ZERO(&sim.stolen);
    sim_run(20 * MSEC);
    sim_wake(server, step->tasks[0], 0);
    sim_sleep(server);
    sim_run(500 * MSEC);
    assert_int_equal(leave(step).rescues.held_up_ns, 0);
}

TEST(a_task_that_is_asked_on_behalf_of_a_sleeping_rank_is_rescued)
{
    struct sim_step *step = start("fixed", 0);
    struct sim_thread *server = sim_fork(NULL, "server"), *stepd = step->stepd;

    make_known(stepd);
    sim_run_to(100 * MSEC);
    sim_wake(step->tasks[0], server, 0);
    sim_sleep(step->tasks[0]);
    sim_run(50 * MSEC);
    sim_wake(server, stepd, 1);
    sim_sleep(server);
    sim_run(20 * MSEC);
    assert_int_equal(stepd->state, OBSERVED_RUNNING);
}

TEST(a_task_that_loses_its_cpu_after_its_asker_has_gone_to_sleep_is_rescued)
{
    struct sim_step *step = start("fixed", 0);
    struct sim_thread *other = sim_fork(NULL, "protected"), *stepd = step->stepd;

    make_known(stepd);
    other->setting = (struct setting){.policy = SCHED_FIFO, .priority = 20};
    sim_run_to(100 * MSEC);
    sim_interrupt(WOKEN_BY_TIMER, other, 1);
    sim_run(MSEC);
    sim_wake(step->tasks[0], stepd, 1);
    sim_sleep(step->tasks[0]);
    sim_run(5 * MSEC);
    sim_sleep(other);
    sim_run(20 * MSEC);
    assert_int_equal(stepd->state, OBSERVED_RUNNING);
}

TEST(a_helper_that_ends_within_a_favored_span_is_still_named)
{
    struct sim_step *step = start("fixed", WIRE_REPORT);

    sim_run_to(100 * MSEC);
    struct sim_thread *helper = sim_clone(step->tasks[0]);
    sim_run(MSEC);
    sim_rename(helper, "loader");
    sim_behave(helper, 0.2);
    sim_run(500 * MSEC);
    sim_exit(helper);
    sim_run(SEC);
    assert_string_equal(leave(step).rivals[0].name, "loader");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_favored_span_is_left_alone_at_every_period),
        cmocka_unit_test(the_nominal_start_of_a_span_wakes_nobody_once_the_window_has_closed),
        cmocka_unit_test(a_step_without_windows_is_disturbed_at_the_same_instant_on_every_node),
        cmocka_unit_test(a_step_that_needs_no_clock_is_not_disturbed_by_the_search_for_one),
        cmocka_unit_test(a_displaced_batch_script_does_not_disturb_its_step),
        cmocka_unit_test(the_group_weighs_little_again_in_a_window_that_follows_a_short_detachment),
        cmocka_unit_test(a_window_that_ends_a_trials_block_is_judged_too),
        cmocka_unit_test(waiting_in_a_pause_is_not_booked_as_held_up),
        cmocka_unit_test(a_task_that_is_asked_on_behalf_of_a_sleeping_rank_is_rescued),
        cmocka_unit_test(a_task_that_loses_its_cpu_after_its_asker_has_gone_to_sleep_is_rescued),
        cmocka_unit_test(a_helper_that_ends_within_a_favored_span_is_still_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
