/* What cosched does, and leaves undone, on a simulated node of real size. */
#include "cosched/core/cpus.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#define RANKS 384
#define FLIP_NS (3 * MSEC) /* and the look at the queues that goes with it */
#define POLICY                                                                                     \
    "ClockSource=none\nProtect=ptp4l,phc2sys,chronyd\nClassName=class90 Window=fixed\n"            \
    "ClassName=fast Period=100ms Window=fixed\nClassName=slow Period=5s Window=fixed\n"            \
    "ClassName=pinned Pin=yes\n"

static struct sim_step *step;
static struct sim_thread *helpers[RANKS];

static void launch(const char *class_name)
{
    step = sim_launch(class_name, 0, RANKS);
    sim_join(step, 0);
    for (int i = 0; i < RANKS; i++)
        sim_behave(helpers[i] = sim_clone(step->tasks[i]), 0.0005);
    sim_run(15 * SEC);
    sim_run_to(20 * MSEC);
    memset(sim.calls, 0, sizeof(sim.calls));
}

static void start(const char *class_name, int others)
{
    sim_boot(RANKS + 1, POLICY);
    for (int i = 0; i < others; i++)
        sim_fork(NULL, "other");
    launch(class_name);
}

static void start_with_ticks(bool has_ticks)
{
    sim_boot(RANKS + 1, POLICY);
    sim.tickless = !has_ticks;
    launch("class90");
}

static void pass_with_forks(int seconds)
{
    for (int i = 0; i < 10 * seconds; i++) {
        struct sim_thread *brief = sim_fork(NULL, "brief");
        sim_run(100 * MSEC);
        sim_exit(brief);
    }
}

static long count_calls(int first_phase, int last_phase, int first_call, int last_call)
{
    long count = 0;

    for (int process = 0; process < SIM_PROCESSES; process++)
        for (int phase = first_phase; phase <= last_phase; phase++)
            for (int call = first_call; call <= last_call; call++)
                count += sim.calls[process][phase][call];
    return count;
}

static int priority_of(const struct sim_thread *thread)
{
    return thread->setting.priority;
}

static long count_wakes(void)
{
    long count = 0;

    for (int process = 0; process < SIM_PROCESSES; process++)
        count += sim.wakes[process];
    return count;
}

TEST(none_of_our_processes_runs_in_a_steady_steps_favored_span_at_any_period)
{
    static const char *const classes[] = {"class90", "fast", "slow"};

    for (int i = 0; i < 3; i++) {
        start(classes[i], 5000);
        for (int64_t end_ns = sim.now_ns + 10 * SEC; sim.now_ns < end_ns;) {
            while (priority_of(step->tasks[0]))
                sim_run(100 * USEC);
            while (!priority_of(step->tasks[0]))
                sim_run(100 * USEC);
            sim_run(FLIP_NS);
            long wakes = count_wakes();
            sim_exit(sim_fork(NULL, "brief"));
            int64_t grid_ns = sim.now_ns + sim.offset_ns;
            sim_run(schedule_span(&step->class.schedule, grid_ns).end_ns - grid_ns - MSEC);
            assert_int_equal(count_wakes(), wakes);
        }
        assert_int_equal(count_calls(IN_FAVORED_SPAN, IN_FAVORED_SPAN, CALL_OPEN, CALL_WRITE), 0);
        assert_string_equal(sim_told(step), "");
    }
}

/* The first rank spins. The others have waited for slurmstepd to release them, and now sleep. */
static void start_on_two_cpus(void)
{
    sim_boot(RANKS, POLICY);
    step = sim_launch("class90", 0, RANKS);
    CPU_ZERO(&step->join.cpus);
    for (int i = 0; i < RANKS; i++) {
        step->tasks[i]->cpus = cpus_of_one(i % 2);
        CPU_SET(i % 2, &step->join.cpus);
    }
    sim_join(step, WIRE_REPORT);
    for (int i = 1; i < RANKS; i++)
        sim_sleep(step->tasks[i]);
    sim_run(3 * SEC);
    for (int i = 1; i < RANKS; i++) {
        sim_wake(step->tasks[i], step->stepd, 1);
        sim_wake(step->stepd, step->tasks[i], i % 2);
        sim_sleep(step->stepd);
        sim_run(100 * USEC);
        sim_sleep(step->tasks[i]);
    }
}

TEST(ranks_that_stay_asleep_hide_no_task_that_the_job_waits_for)
{
    const int64_t sleeps_ns[] = {0, 3 * SEC};

    for (int i = 0; i < 2; i++) {
        start_on_two_cpus();
        struct sim_thread *daemon = sim_fork(NULL, "iodaemon");
        sim_run(sleeps_ns[i]);
        sim_run_to(500 * MSEC);
        assert_int_equal(priority_of(step->tasks[0]), 10);
        uint32_t overflows = sim_observed()->cpus[0].overflows;
        sim_wake(step->tasks[0], daemon, 0);
        sim_run(MSEC);
        assert_int_equal(daemon->state, OBSERVED_RUNNING);
        assert_int_equal(sim_observed()->cpus[0].overflows, overflows);
    }
}

TEST(ranks_that_stay_asleep_soon_cost_the_favored_span_nothing)
{
    start_on_two_cpus();
    sim_run(2 * SEC);
    for (int i = 0; i < 10; i++) {
        sim_run_to(100 * MSEC);
        long wakes = count_wakes();
        sim_interrupt(WOKEN_BY_TIMER, step->stepd, 0);
        sim_run_to(890 * MSEC);
        assert_int_equal(count_wakes(), wakes);
        sim_run_to(910 * MSEC);
        sim_sleep(step->stepd);
    }
    assert_string_equal(sim_told(step), "");
}

TEST(ten_times_the_other_processes_cost_nothing_more)
{
    long calls[2];

    for (int i = 0; i < 2; i++) {
        start("class90", i ? 5000 : 500);
        pass_with_forks(10);
        calls[i] = count_calls(0, SIM_PHASES - 1, 0, CALL_KINDS - 1);
    }
    assert_near(calls[1], calls[0], calls[0] / 50);
}

TEST(a_new_thread_is_favored_at_once_and_nothing_is_listed)
{
    start("class90", 5000);
    struct sim_thread *born = sim_clone(sim_fork(step->tasks[100], "child"));

    sim_run(100 * USEC);
    assert_int_equal(priority_of(born), 11);
    assert_int_equal(count_calls(0, SIM_PHASES - 1, CALL_OPEN, CALL_OPEN), 0);
}

TEST(lost_events_are_made_up_for)
{
    start("class90", 500);
    sim.ring_is_full = true;
    struct sim_thread *born = sim_clone(step->tasks[100]), *chronyd = sim_fork(NULL, "chronyd");
    sim_exit(helpers[7]);
    sim.last_id = helpers[7]->tid - 1;
    struct sim_thread *namesake = sim_fork(NULL, "namesake");
    sim.ring_is_full = false;

    sim_run(100 * MSEC);
    assert_int_equal(priority_of(born), 11);
    sim_run(5 * SEC);
    assert_int_equal(priority_of(chronyd), RUNG_PROTECTED);
    assert_int_equal(namesake->tid, helpers[7]->tid);
    assert_int_equal(namesake->changes, 0);
}

TEST(the_child_of_a_process_that_ended_at_once_is_found)
{
    start("class90", 0);
    struct sim_thread *brief = sim_fork(step->tasks[0], "brief"),
                      *orphan = sim_fork(brief, "orphan");

    sim_exit(brief);
    sim_run(MSEC);
    assert_int_equal(priority_of(orphan), 11);
}

TEST(protect_follows_births_and_new_names)
{
    start("class90", 5000);
    struct sim_thread *daemon = sim_fork(NULL, "sh");

    sim_run(SEC);
    sim_rename(daemon, "chronyd");
    sim_run(SEC);
    assert_int_equal(priority_of(daemon), RUNG_PROTECTED);
    sim_rename(daemon, "sh");
    sim_run(SEC);
    assert_int_equal(priority_of(daemon), 0);
}

TEST(a_helper_that_turns_busy_is_noticed_within_100_ms_whenever_it_does)
{
    for (int i = 0; i < 2 * 20; i++) {
        if (i % 20 == 0)
            start_with_ticks(i == 0);
        sim_run_to((100 + 3 * i) * MSEC);
        sim_behave(step->tasks[i], 0);
        sim_behave(helpers[i], 1);
        sim_run(100 * MSEC);
        assert_int_not_equal(priority_of(helpers[i]), 11);
        sim_run(300 * MSEC);
        assert_int_equal(priority_of(step->tasks[i]) % 11, 0);
    }
}

TEST(a_thread_that_strays_loses_its_priority_within_100_ms)
{
    for (int has_ticks = 0; has_ticks < 2; has_ticks++) {
        start_with_ticks(has_ticks);
        sim_behave(helpers[300], 0.01);
        helpers[300]->cpus = step->tasks[200]->cpus = cpus_of_one(RANKS);
        sim_run(100 * MSEC);

        assert_int_equal(priority_of(helpers[300]) + priority_of(step->tasks[200]), 0);
        assert_int_equal(priority_of(step->tasks[201]), 10);
    }
}

TEST(a_thread_that_limits_itself_is_not_favored_after_the_next_window)
{
    static const char *const classes[] = {"class90", "fast", "slow"};

    for (int i = 0; i < 3; i++) {
        start(classes[i], 0);
        for (int rank = 0; rank < 3; rank++) {
            step->tasks[rank]->limited = true;
            while (priority_of(step->tasks[100]))
                sim_run(MSEC);
            while (!priority_of(step->tasks[100]))
                sim_run(MSEC);
            assert_int_equal(priority_of(step->tasks[rank]), 0);
        }
        assert_mentions(sim_told(step), "RLIMIT_RTTIME");
    }
}

TEST(a_thread_that_leaves_the_cgroup_is_let_go_also_if_that_is_missed)
{
    start("class90", 0);
    for (int missed = 0; missed < 2; missed++) {
        sim.skips = missed ? SKIP_CGROUP_MOVES : SKIP_NOTHING;
        sim_move_out(helpers[missed]);
        sim_run(missed ? 50 * SEC : 100 * MSEC);
        assert_memory_equal(&helpers[missed]->setting, &(struct setting){0},
                            sizeof(struct setting));
        assert_int_equal(priority_of(helpers[6]), 11);
    }
}

static int last_busy_change, first_helper_change, changes;

static void note_order(const struct sim_thread *thread, struct setting wanted)
{
    (void)wanted;
    changes++;
    if (thread->share == 1)
        last_busy_change = changes;
    else if (!first_helper_change)
        first_helper_change = changes;
}

TEST(busy_threads_are_flipped_first)
{
    start("class90", 0);
    for (int flip = 0; flip < 2; flip++) {
        sim_run_to(flip ? 990 * MSEC : 890 * MSEC);
        sim.on_level = note_order;
        last_busy_change = first_helper_change = changes = 0;
        sim_run(20 * MSEC);
        assert_int_equal(last_busy_change, RANKS);
        assert_int_equal(first_helper_change, RANKS + 1);
    }
}

TEST(every_rank_is_placed_however_slow_the_first_scan_and_other_steps_flip_meanwhile)
{
    sim_boot(RANKS + 1, POLICY);
    struct sim_step *earlier = sim_launch("fast", RANKS, 1);
    sim_join(earlier, 0);
    step = sim_launch("pinned", 0, RANKS);
    for (int i = 0; i < RANKS; i++)
        step->tasks[i]->cpus = step->join.cpus;
    sim.cost_ns[CALL_OPEN] = 500 * USEC;
    unsigned before = earlier->tasks[0]->changes;
    sim_join(step, 0);

    for (int i = 0; i < RANKS; i++)
        assert_int_equal(CPU_COUNT(&step->tasks[i]->cpus), 1);
    assert_true(earlier->tasks[0]->changes >= before + 6);
    assert_true(sim.ours[SIM_DAEMON]->alive);
}

TEST(a_request_lists_nothing)
{
    start("class90", 5000);
    for (int i = 0; i < RANKS; i++) {
        sim_exit(sim_fork(NULL, "brief"));
        assert_int_equal(sim_ask(step->tasks[i], WIRE_DETACH), WIRE_DETACHED);
    }
    assert_in_range(sim.calls[SIM_DAEMON][IN_FAVORED_SPAN][CALL_OPEN], 0, 4);
}

TEST(a_step_that_makes_threads_without_end_is_left_alone_until_it_stops)
{
    sim_boot(2, POLICY);
    step = sim_launch("class90", 0, 2);
    sim_join(step, 0);
    for (int i = 0; i < 8000; i++) {
        struct sim_thread *brief = sim_clone(step->tasks[0]);
        sim_run(500 * USEC);
        sim_exit(brief);
    }
    assert_mentions(sim_told(step), "makes over 300 threads or processes a second");
    assert_in_range(count_calls(0, SIM_PHASES - 1, CALL_SET_LEVEL, CALL_SET_LEVEL), 300, 1000);

    struct sim_thread *lasting = sim_clone(step->tasks[0]);
    sim_run(5 * SEC);
    sim_run_to(500 * MSEC);
    assert_int_equal(priority_of(lasting), 11);
}

TEST(a_stuck_clerk_ends_the_daemon_as_a_dead_one_does)
{
    start("class90", 0);
    sim_stall(SIM_CLERK, 3600 * SEC);
    sim_run(8 * SEC);

    assert_mentions(sim.log, "the clerk is stuck");
    assert_false(sim.ours[SIM_DAEMON]->alive);
    assert_int_equal(priority_of(step->tasks[0]) + step->weight, 100);
}

TEST(a_machine_that_has_stood_still_keeps_its_daemon)
{
    start("class90", 0);
    sim.now_ns += 2 * SEC;
    sim_run(SEC);

    assert_true(sim.ours[SIM_DAEMON]->alive);
    assert_int_equal(priority_of(step->tasks[0]), 10);
}

TEST(a_thread_that_strays_is_found_in_time_though_others_end)
{
    for (int round = 0; round < 2 * 28; round++) {
        int stray = round / 2;
        struct sim_thread *threads[28];
        sim_boot(4, "ClockSource=none\nClassName=c\n");
        step = sim_launch("c", 0, 2);
        sim_join(step, 0);
        struct sim_thread *ending[] = {sim_clone(step->tasks[0]), sim_clone(step->tasks[0])};
        for (int i = 0; i < 28; i++)
            sim_behave(threads[i] = sim_clone(step->tasks[0]), 0.01);
        sim_run(SEC);
        sim_run_to((301 + round % 2 * 50) * MSEC);
        threads[stray]->cpus = cpus_of_one(3);
        sim_run(50 * MSEC);
        sim_exit(ending[0]);
        sim_exit(ending[1]);
        sim_run(51 * MSEC);
        assert_int_equal(threads[stray]->setting.policy, SCHED_OTHER);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(none_of_our_processes_runs_in_a_steady_steps_favored_span_at_any_period),
        cmocka_unit_test(ranks_that_stay_asleep_hide_no_task_that_the_job_waits_for),
        cmocka_unit_test(ranks_that_stay_asleep_soon_cost_the_favored_span_nothing),
        cmocka_unit_test(ten_times_the_other_processes_cost_nothing_more),
        cmocka_unit_test(a_new_thread_is_favored_at_once_and_nothing_is_listed),
        cmocka_unit_test(lost_events_are_made_up_for),
        cmocka_unit_test(the_child_of_a_process_that_ended_at_once_is_found),
        cmocka_unit_test(protect_follows_births_and_new_names),
        cmocka_unit_test(a_helper_that_turns_busy_is_noticed_within_100_ms_whenever_it_does),
        cmocka_unit_test(a_thread_that_strays_loses_its_priority_within_100_ms),
        cmocka_unit_test(a_thread_that_limits_itself_is_not_favored_after_the_next_window),
        cmocka_unit_test(a_thread_that_leaves_the_cgroup_is_let_go_also_if_that_is_missed),
        cmocka_unit_test(busy_threads_are_flipped_first),
        cmocka_unit_test(
            every_rank_is_placed_however_slow_the_first_scan_and_other_steps_flip_meanwhile),
        cmocka_unit_test(a_request_lists_nothing),
        cmocka_unit_test(a_step_that_makes_threads_without_end_is_left_alone_until_it_stops),
        cmocka_unit_test(a_stuck_clerk_ends_the_daemon_as_a_dead_one_does),
        cmocka_unit_test(a_machine_that_has_stood_still_keeps_its_daemon),
        cmocka_unit_test(a_thread_that_strays_is_found_in_time_though_others_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
