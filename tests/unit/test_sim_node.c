/* The daemon, its guard and its clerk on the simulated node. */
#include "cosched/core/cpus.h"
#include "cosched/core/tally.h"
#include "tests/sim/script.h"
#include "tests/unit/clock_check.h"

#include <errno.h>
#include <signal.h>

#define POLICY                                                                                     \
    "ClockSource=kernel\nProtect=chronyd\nStarvationLimit=5s\nClassName=class90 Window=fixed\n"    \
    "ClassName=pinned Pin=yes\nClassName=brief Period=10ms\n"

#define assert_level(thread, wanted_policy, wanted_priority)                                       \
    assert_int_equal((thread)->setting.policy * 100 + (thread)->setting.priority,                  \
                     (wanted_policy)*100 + (wanted_priority))

static struct sim_step *start(const char *class_name, int ranks, uint32_t flags)
{
    sim_boot(ranks, POLICY);
    struct sim_step *step = sim_launch(class_name, 0, ranks);
    sim_join(step, flags);
    assert_true(step->admitted);
    return step;
}

static void assert_all_at(const struct sim_step *step, int policy, int priority)
{
    for (int i = 0; i < step->task_count; i++)
        assert_level(step->tasks[i], policy, priority);
}

static void assert_flipping(const struct sim_step *step)
{
    sim_run_to(950 * MSEC);
    assert_all_at(step, SCHED_IDLE, 0);
    sim_run_to(500 * MSEC);
    assert_all_at(step, SCHED_FIFO, 10);
}

TEST(a_full_node_flips_for_a_minute_and_is_left_as_it_was)
{
    struct sim_step *step = start("class90", 384, WIRE_REPORT);
    struct tally tally;

    for (int second = 0; second < 60; second++) {
        assert_flipping(step);
        sim_told(step);
    }
    assert_int_equal(step->weight, 1);
    assert_int_equal(step->group_nice, 19);
    sim_leave(step);
    sim_run(100 * MSEC);

    assert_all_at(step, SCHED_OTHER, 0);
    assert_int_equal(step->weight, 100);
    assert_int_equal(step->group_nice, 0);
    assert_string_equal(sim_told(step), "");
    memcpy(&tally, step->join.tally.totals, sizeof(tally));
    assert_int_equal(tally.flips, 120);
    assert_near(tally.spent_ns[USE_WINDOW], 6 * SEC, 10 * MSEC);
}

/* Without CAP_SYS_ADMIN the kernel takes ten writes to autogroups a second. */
TEST(a_daemon_that_is_told_to_exit_takes_leave_of_all_steps_however_long_the_undoing_takes)
{
    for (int guard_is_stopped = 0; guard_is_stopped < 2; guard_is_stopped++) {
        sim_boot(SIM_MAX_STEPS, POLICY);
        for (int i = 0; i < SIM_MAX_STEPS; i++)
            sim_join(sim_launch("class90", i, 1), 0);
        sim_run_to(500 * MSEC);
        sim.cost_ns[CALL_WRITE] = 100 * MSEC;

        sim_signal(SIM_DAEMON, SIGTERM);
        sim_run(10 * MSEC);
        for (int i = 0; i < SIM_MAX_STEPS; i++)
            assert_all_at(&sim.steps[i], SCHED_OTHER, 0);
        if (guard_is_stopped)
            sim_signal(SIM_GUARD, SIGSTOP);
        sim_run(10 * SEC);

        assert_null(strstr(sim.log, "the guard has restored"));
        assert_false(sim.ours[SIM_DAEMON]->alive || sim.ours[SIM_GUARD]->alive);
        for (struct sim_step *step = sim.steps; step < sim.steps + SIM_MAX_STEPS; step++) {
            assert_mentions(sim_told(step), "coschedd was told to exit");
            assert_true(step->group_nice == 0 && step->weight == 100);
        }
    }
}

TEST(slurmstepd_has_its_weight_back_as_soon_as_the_last_task_has_ended)
{
    struct sim_step *step = start("class90", 384, 0);

    assert_flipping(step);
    for (int i = 1; i < step->task_count; i++)
        sim_exit(step->tasks[i]);
    sim_run(100 * MSEC);
    assert_int_equal(step->group_nice, 19);

    sim_exit(step->tasks[0]);
    sim_run(20 * MSEC);
    assert_int_equal(step->weight, 100);
    assert_int_equal(step->group_nice, 0);
}

TEST(a_flip_is_one_call_for_each_thread_and_neither_opens_nor_logs)
{
    start("class90", 384, 0);
    sim_run_to(500 * MSEC);
    sim_run(2 * SEC);
    memset(sim.calls, 0, sizeof(sim.calls));
    sim_run(10 * SEC);

    const long *in_flips = sim.calls[SIM_DAEMON][IN_FLIP];
    assert_int_equal(in_flips[CALL_SET_LEVEL], 20 * 384);
    assert_int_equal(
        in_flips[CALL_OPEN] + in_flips[CALL_READ] + in_flips[CALL_WRITE] + in_flips[CALL_LOG], 0);
    assert_int_equal(sim.calls[SIM_DAEMON][IN_FAVORED_SPAN][CALL_OPEN], 0);
    assert_int_equal(sim.calls[SIM_CLERK][IN_FAVORED_SPAN][CALL_OPEN], 0);
}

TEST(the_debug_level_logs_decisions_with_their_facts_and_never_in_a_flip)
{
    for (int debug = 0; debug < 2; debug++) {
        sim_boot(2, debug ? "LogLevel=debug\n" POLICY : POLICY);
        struct sim_step *step = sim_launch("class90", 0, 2);
        sim_join(step, 0);
        struct sim_thread *worker = sim_clone(step->tasks[0]);
        sim_run(SEC);
        *sim.log = '\0';
        sim_sleep(step->tasks[0]);
        sim_behave(worker, 1);
        struct sim_thread *daemon = sim_fork(NULL, "iodaemon");
        sim_wake(step->tasks[1], daemon, 1);
        sim_run(10 * MSEC);
        sim_sleep(daemon);
        sim_run(2 * SEC);

        assert_int_equal(!!strstr(sim.log, "is busy: it ran"), debug);
        assert_int_equal(!!strstr(sim.log, "CPU 1 yields to iodaemon"), debug);
        assert_int_equal(!!strstr(sim.log, "closed after"), debug);
        assert_int_equal(sim.calls[SIM_DAEMON][IN_FLIP][CALL_LOG], 0);
    }
}

TEST(a_thread_is_a_helper_until_it_turns_busy_and_again_after_a_window_in_which_it_sleeps)
{
    for (int by_descent = 0; by_descent < 2; by_descent++) {
        sim_boot(2, POLICY);
        sim.no_cgroups = by_descent;
        struct sim_step *step = sim_launch("class90", 0, 2);
        sim_join(step, 0);
        sim_behave(step->tasks[0], 0);
        struct sim_thread *worker = sim_clone(sim_fork(step->tasks[0], "child"));

        sim_run(200 * MSEC);
        assert_level(worker, SCHED_FIFO, 11);
        sim_behave(worker, 1);
        sim_run(200 * MSEC);
        assert_level(worker, SCHED_FIFO, 10);
        sim_behave(worker, 0);
        sim_run(SEC);
        assert_level(worker, SCHED_FIFO, 11);
    }
}

TEST(a_thread_that_was_busy_and_wakes_behind_a_rank_before_the_next_window_soon_runs)
{
    struct sim_step *step = start("class90", 2, 0);
    struct sim_thread *worker = sim_clone(step->tasks[0]);

    sim_run_to(100 * MSEC);
    sim_sleep(step->tasks[0]);
    sim_behave(worker, 1);
    sim_run(100 * MSEC);
    sim_sleep(worker);
    sim_behave(step->tasks[0], 1);
    sim_run(300 * MSEC);

    int64_t start_ns = sim.now_ns;
    sim_wake(step->tasks[0], worker, 0);
    while (worker->state != OBSERVED_RUNNING)
        sim_run(MSEC);
    assert_in_range(sim.now_ns - start_ns, 0, 100 * MSEC);
}

TEST(whoever_gets_the_id_of_a_dead_rank_is_left_alone)
{
    struct sim_step *step = start("class90", 2, 0);

    sim.id_count = 64;
    while (sim.last_id < SIM_FIRST_ID + 60)
        sim_exit(sim_fork(NULL, "brief"));
    sim_run_to(990 * MSEC);
    sim_exit(step->tasks[1]);
    while (!sim_find(step->tasks[1]->tid))
        sim_fork(NULL, "stranger");
    sim_run(2500 * MSEC);
    assert_level(step->tasks[0], SCHED_FIFO, 10);
    assert_int_equal(sim_find(step->tasks[1]->tid)->changes, 0);
}

TEST(the_guard_restores_a_thread_that_was_born_unseen_with_the_id_of_a_recorded_one)
{
    struct sim_step *step = start("class90", 2, 0);

    sim_run_to(950 * MSEC);
    sim_signal(SIM_DAEMON, SIGSTOP);
    sim_exit(step->tasks[1]);
    sim.last_id = step->tasks[1]->tid - 1;
    struct sim_thread *born = sim_fork(step->tasks[0], "child");
    assert_level(born, SCHED_IDLE, 0);
    sim_run(SEC);
    assert_level(born, SCHED_OTHER, 0);
}

TEST(a_level_that_the_kernel_refuses_is_a_refusal_at_first_and_a_pause_later)
{
    struct sim_step *step = start("class90", 2, 0), *late = sim_launch("class90", 0, 1);

    sim_run_to(950 * MSEC);
    sim.failure[CALL_SET_LEVEL] = EPERM;
    sim_join(late, 0);
    assert_true(late->refused);
    assert_mentions(sim_told(late), "no real-time budget");
    sim_run(200 * MSEC);
    sim.failure[CALL_SET_LEVEL] = 0;
    sim_run(200 * MSEC);
    assert_mentions(sim_told(step), "the kernel refuses the level fifo:10");
    assert_all_at(step, SCHED_OTHER, 0);
}

TEST(without_descriptors_a_step_is_paused_until_there_are_some)
{
    struct sim_step *step = start("class90", 2, 0);

    sim.failure[CALL_OPEN] = EMFILE;
    sim.skips = SKIP_BIRTHS; /* so that the step must be listed */
    sim_clone(step->tasks[0]);
    sim_run(200 * MSEC);
    assert_all_at(step, SCHED_OTHER, 0);
    assert_mentions(sim_told(step), "too many threads");
    sim.failure[CALL_OPEN] = 0;
    sim_run(SEC);
    assert_flipping(step);
}

TEST(flips_that_cost_too_much_pause_the_step)
{
    struct sim_step *step = start("brief", 16, 0);

    sim_run(SEC);
    assert_string_equal(sim_told(step), "");
    sim.cost_ns[CALL_SET_LEVEL] = 50 * USEC;
    sim_run(SEC);
    assert_mentions(sim_told(step), "flipping 16 threads takes over 5% of the period of 10ms (use "
                                    "a class with a longer period)");
    assert_all_at(step, SCHED_OTHER, 0);

    /* While the cause lasts, trying again takes two flips. */
    int64_t changes = step->tasks[0]->changes;
    sim_run(20 * SEC);
    assert_in_range(step->tasks[0]->changes - changes, 2, 10);
    sim.cost_ns[CALL_SET_LEVEL] = 2 * USEC;
    sim_run(10 * SEC);
    changes = step->tasks[0]->changes;
    sim_run(SEC);
    assert_near(step->tasks[0]->changes - changes, 200, 2);
}

TEST(no_longer_period_is_advised_where_it_would_flip_as_often)
{
    struct sim_step *step = start("class90", 384, 0);

    sim_run(SEC);
    sim.cost_ns[CALL_SET_LEVEL] = 100 * USEC;
    sim_run(5 * SEC);
    assert_mentions(sim_told(step), "5% of the period of 1s (use fewer threads)");
}

TEST(more_busy_threads_than_cpus_pause_the_step)
{
    struct sim_step *step = start("class90", 384, 0);
    struct sim_thread *extra = sim_clone(step->tasks[383]);

    sim_rename(extra, "progress");
    sim_behave(extra, 1);
    sim_run(3 * SEC);
    assert_mentions(sim_told(step), "more busy threads than CPUs, so they take turns as in any job "
                                    "(on 1 CPU: 1 named rank, 1 named progress)");
    assert_all_at(step, SCHED_OTHER, 0);
    sim_exit(extra);
    sim_run(SEC);
    assert_flipping(step);
}

TEST(a_starved_task_is_named_and_then_given_way)
{
    struct sim_step *step = start("class90", 4, 0);
    struct sim_thread *updatedb = sim_fork(NULL, "updatedb");

    sim_behave(updatedb, 1);
    sim_run(7 * SEC);
    assert_mentions(sim_told(step), "the work of updatedb");
    sim_run(5 * SEC);
    assert_all_at(step, SCHED_OTHER, 0);
    sim_behave(updatedb, 0);
    sim_run(SEC);
    assert_flipping(step);
    assert_int_equal(updatedb->changes, 0);
}

/* As slurmstepd is, which has next to no weight in a window. */
TEST(a_task_that_is_only_stuck_behind_others_is_not_named_for_their_work)
{
    struct sim_step *step = start("class90", 2, 0);
    struct sim_thread *blocker = sim_fork(NULL, "blocker"), *stuck = sim_fork(NULL, "stuck");

    blocker->setting = (struct setting){.policy = SCHED_FIFO, .priority = 1};
    sim_run_to(100 * MSEC);
    sim_play(blocker, 0, SCRIPT(COMPUTE(SEC)));
    sim_play(stuck, 0, SCRIPT(COMPUTE(SEC)));
    sim_run(600 * MSEC);
    sim_play(sim_fork(NULL, "updatedb"), 1, SCRIPT(COMPUTE(SEC)));
    sim_run(4 * SEC);
    const char *told = sim_told(step);
    assert_mentions(told, "the work of updatedb");
    assert_null(strstr(told, "stuck"));
}

TEST(a_lost_clock_and_the_switch_each_pause_the_step_for_as_long_as_they_last)
{
    struct sim_step *step = start("class90", 2, 0);
    bool *causes[] = {&sim.clock_lost, &sim.switched_off};

    for (int i = 0; i < 2; i++) {
        *causes[i] = true;
        sim_run(1100 * MSEC);
        assert_all_at(step, SCHED_OTHER, 0);
        *causes[i] = false;
        sim_run(7 * SEC);
        assert_flipping(step);
    }
    assert_mentions(sim_told(step), "no usable clock");
    assert_mentions(sim_told(step), "switched on again");
}

TEST(a_detached_process_is_still_detached_under_the_next_daemon)
{
    struct sim_step *step = start("class90", 2, 0);

    assert_int_equal(sim_ask(step->tasks[1], WIRE_DETACH), WIRE_DETACHED);
    sim_signal(SIM_GUARD, SIGKILL);
    sim_signal(SIM_DAEMON, SIGKILL);
    sim_run(100 * MSEC);
    assert_level(step->tasks[0], SCHED_FIFO, 10);
    sim_start_daemon();
    assert_level(step->tasks[0], SCHED_OTHER, 0);

    sim_join(step, WIRE_REJOIN);
    assert_level(step->tasks[0], SCHED_FIFO, 10);
    assert_level(step->tasks[1], SCHED_OTHER, 0);
    assert_int_equal(sim_ask(step->tasks[1], WIRE_ATTACH), WIRE_ATTACHED);
    assert_flipping(step);
}

TEST(a_request_that_has_timed_out_never_takes_effect)
{
    struct sim_step *step = start("class90", 2, 0);

    sim_ask_and_give_up(step->tasks[0], WIRE_DETACH);
    sim_run(10 * MSEC);
    assert_int_equal(sim_ask(step->tasks[0], WIRE_QUERY), WIRE_ATTACHED);
}

TEST(a_ranks_helper_can_pre_empt_it_in_the_window_too)
{
    struct sim_step *step = start("class90", 2, 0);
    struct sim_thread *helper = sim_clone(step->tasks[0]);

    assert_flipping(step);
    sim_run_to(950 * MSEC);
    assert_level(step->tasks[0], SCHED_IDLE, 0);
    assert_level(helper, SCHED_OTHER, 0);
    assert_int_equal(step->weight, 1);
}

TEST(each_of_384_unbound_ranks_gets_a_cpu_of_its_own_and_gives_it_back)
{
    cpu_set_t taken = {0};

    sim_boot(384, POLICY);
    struct sim_step *step = sim_launch("pinned", 0, 384);
    for (int i = 0; i < 384; i++)
        step->tasks[i]->cpus = step->join.cpus;
    sim_join(step, 0);
    for (int i = 0; i < 384; i++) {
        assert_int_equal(CPU_COUNT(&step->tasks[i]->cpus), 1);
        CPU_OR(&taken, &taken, &step->tasks[i]->cpus);
    }
    assert_int_equal(CPU_COUNT(&taken), 384);
    sim_leave(step);
    sim_run(100 * MSEC);
    for (int i = 0; i < 384; i++)
        assert_int_equal(CPU_COUNT(&step->tasks[i]->cpus), 384);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_node_flips_for_a_minute_and_is_left_as_it_was),
        cmocka_unit_test(
            a_daemon_that_is_told_to_exit_takes_leave_of_all_steps_however_long_the_undoing_takes),
        cmocka_unit_test(slurmstepd_has_its_weight_back_as_soon_as_the_last_task_has_ended),
        cmocka_unit_test(a_flip_is_one_call_for_each_thread_and_neither_opens_nor_logs),
        cmocka_unit_test(the_debug_level_logs_decisions_with_their_facts_and_never_in_a_flip),
        cmocka_unit_test(
            a_thread_is_a_helper_until_it_turns_busy_and_again_after_a_window_in_which_it_sleeps),
        cmocka_unit_test(
            a_thread_that_was_busy_and_wakes_behind_a_rank_before_the_next_window_soon_runs),
        cmocka_unit_test(whoever_gets_the_id_of_a_dead_rank_is_left_alone),
        cmocka_unit_test(
            the_guard_restores_a_thread_that_was_born_unseen_with_the_id_of_a_recorded_one),
        cmocka_unit_test(a_level_that_the_kernel_refuses_is_a_refusal_at_first_and_a_pause_later),
        cmocka_unit_test(without_descriptors_a_step_is_paused_until_there_are_some),
        cmocka_unit_test(flips_that_cost_too_much_pause_the_step),
        cmocka_unit_test(no_longer_period_is_advised_where_it_would_flip_as_often),
        cmocka_unit_test(more_busy_threads_than_cpus_pause_the_step),
        cmocka_unit_test(a_starved_task_is_named_and_then_given_way),
        cmocka_unit_test(a_task_that_is_only_stuck_behind_others_is_not_named_for_their_work),
        cmocka_unit_test(a_lost_clock_and_the_switch_each_pause_the_step_for_as_long_as_they_last),
        cmocka_unit_test(a_detached_process_is_still_detached_under_the_next_daemon),
        cmocka_unit_test(a_request_that_has_timed_out_never_takes_effect),
        cmocka_unit_test(a_ranks_helper_can_pre_empt_it_in_the_window_too),
        cmocka_unit_test(each_of_384_unbound_ranks_gets_a_cpu_of_its_own_and_gives_it_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
