/* Work that waits on one CPU of a simulated node of 384, when a window opens. */
#include "cosched/core/cpus.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#include <signal.h>
#include <stdio.h>

#define RANKS 384
#define TASKS 24
#define CROWDED 100

static struct sim_step *step;
static struct sim_thread *tasks[TASKS];

static void start(const char *keys, int64_t age_ns)
{
    char policy[256];

    snprintf(policy, sizeof(policy), "ClockSource=none\nClassName=c %s\n", keys);
    sim_boot(RANKS, policy);
    sim_join(step = sim_launch("c", 0, RANKS), WIRE_ONE_NODE);
    sim_run(age_ns);
    sim_run_to(500 * MSEC);
}

static void queue(int count, bool may_move)
{
    for (int i = 0; i < count; i++) {
        sim_interrupt(WOKEN_BY_TIMER, tasks[i] = sim_fork(NULL, "daemon"), CROWDED);
        for (int cpu = 0; may_move && cpu < RANKS; cpu++)
            CPU_SET(cpu, &tasks[i]->cpus);
    }
}

static int count_running(int count)
{
    int running = 0;

    for (int i = 0; i < count; i++)
        running += tasks[i]->state == OBSERVED_RUNNING;
    return running;
}

static long count_moves(void)
{
    long(*calls)[CALL_KINDS] = sim.calls[SIM_DAEMON];

    return calls[IN_WINDOW][CALL_SET_CPUS] + calls[IN_FAVORED_SPAN][CALL_SET_CPUS] +
           calls[IN_FLIP][CALL_SET_CPUS];
}

static void assert_ranks_at_home(void)
{
    for (int i = 0; i < RANKS; i++)
        assert_int_equal(cpus_sole(&step->tasks[i]->cpus), i);
}

static struct sim_thread *await_nudge(void)
{
    for (struct sim_thread *rank = step->tasks[CROWDED + 1];; sim_run(5 * USEC))
        if (cpus_sole(&rank->cpus) == CROWDED)
            return rank;
}

TEST(it_spreads_within_milliseconds_and_no_task_outside_the_job_is_changed)
{
    static const char *const classes[] = {"", "Window=fixed", "Pin=yes"};

    for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++) {
        start(classes[i], 6 * SEC);
        long moves = count_moves();
        queue(TASKS, true);
        sim_run_to(912 * MSEC);

        assert_int_equal(count_running(TASKS), TASKS);
        assert_int_equal(count_moves() - moves, 2 * (TASKS - 1));
        for (int task = 0; task < TASKS; task++)
            assert_int_equal(tasks[task]->changes, 0);
        assert_ranks_at_home();
    }
}

TEST(a_task_that_has_a_cpu_to_itself_moves_nobody)
{
    start("", 6 * SEC);
    queue(1, true);
    sim_run(2 * SEC);

    assert_int_equal(count_moves(), 0);
}

TEST(nudges_for_tasks_that_are_bound_grow_rare)
{
    start("", 6 * SEC);
    queue(2, false);
    sim_run_to(900 * MSEC);
    for (int i = 0; i < 100; i++) {
        struct sim_thread *passing = sim_fork(NULL, "kworker/7:1");
        sim_interrupt(WOKEN_BY_TIMER, passing, 7);
        sim_run(500 * USEC);
        sim_sleep(passing);
        sim_run(500 * USEC);
    }
    sim_run(500 * MSEC);

    assert_in_range(count_moves(), 2, 2 * 25);
    assert_int_equal(sim.calls[SIM_DAEMON][IN_FAVORED_SPAN][CALL_SET_CPUS], 0);
    assert_ranks_at_home();
}

TEST(a_program_that_has_just_started_or_made_a_thread_is_left_in_place)
{
    start("", SEC);
    queue(2, true);
    sim_run(SEC);
    assert_int_equal(count_moves(), 0);

    start("", 6 * SEC);
    sim_behave(sim_clone(step->tasks[0]), 0);
    queue(2, true);
    sim_run(SEC);
    assert_int_equal(count_moves(), 0);
}

TEST(a_rank_comes_back_if_the_daemon_dies_while_it_is_away)
{
    start("", 6 * SEC);
    queue(2, true);
    sim_run_to(900 * MSEC);
    await_nudge();
    sim_signal(SIM_DAEMON, SIGKILL);
    sim_run(500 * MSEC);

    assert_ranks_at_home();
}

TEST(a_thread_that_is_born_meanwhile_gets_its_makers_own_cpus)
{
    start("", 6 * SEC);
    queue(2, true);
    sim_run_to(900 * MSEC);
    struct sim_thread *born = sim_clone(await_nudge());
    assert_int_equal(cpus_sole(&born->cpus), CROWDED);
    sim_run(5 * MSEC);

    assert_int_equal(cpus_sole(&born->cpus), CROWDED + 1);
}

TEST(a_later_thread_that_the_job_binds_to_that_cpu_stays_there)
{
    start("", 6 * SEC);
    queue(2, true);
    sim_run_to(900 * MSEC);
    struct sim_thread *rank = await_nudge();
    sim_run(200 * MSEC);
    struct sim_thread *born = sim_clone(rank);
    born->cpus = cpus_of_one(CROWDED);
    sim_run(5 * MSEC);

    assert_int_equal(cpus_sole(&born->cpus), CROWDED);
}

TEST(a_rank_that_binds_itself_meanwhile_stays_so)
{
    start("", 6 * SEC);
    queue(2, true);
    sim_run_to(900 * MSEC);
    struct sim_thread *rank = await_nudge();
    rank->cpus = cpus_of_one(7);
    sim_run(5 * MSEC);

    assert_int_equal(cpus_sole(&rank->cpus), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_spreads_within_milliseconds_and_no_task_outside_the_job_is_changed),
        cmocka_unit_test(a_task_that_has_a_cpu_to_itself_moves_nobody),
        cmocka_unit_test(nudges_for_tasks_that_are_bound_grow_rare),
        cmocka_unit_test(a_program_that_has_just_started_or_made_a_thread_is_left_in_place),
        cmocka_unit_test(a_rank_comes_back_if_the_daemon_dies_while_it_is_away),
        cmocka_unit_test(a_thread_that_is_born_meanwhile_gets_its_makers_own_cpus),
        cmocka_unit_test(a_later_thread_that_the_job_binds_to_that_cpu_stays_there),
        cmocka_unit_test(a_rank_that_binds_itself_meanwhile_stays_so),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
