/* What a step costs other jobs, and the system's work, on a simulated node of 384 CPUs. */
#include "cosched/core/cpus.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#define RANKS 384
#define CPU 200
#define POLICY "ClockSource=none\nStarvationLimit=10s\nProtect=lockd\nClassName=class90\n"

static struct sim_step *step;

static void start(void)
{
    sim_boot(RANKS + 1, POLICY);
    step = sim_launch("class90", 0, RANKS);
    sim_join(step, WIRE_REPORT);
    sim_run(SEC);
    sim_run_to(110 * MSEC);
}

static bool is_favored_in_mid_second(void)
{
    sim_run_to(500 * MSEC);
    return setting_is_realtime(step->tasks[CPU]->setting);
}

static void assert_shares_cpu(struct sim_thread *task)
{
    sim_run(SEC);
    int64_t before_ns = task->ran_ns;
    sim_run(5 * SEC);
    assert_near(task->ran_ns - before_ns, 2500 * MSEC, 100 * MSEC);
    assert_int_equal(step->weight, 100);
}

TEST(another_job_keeps_its_share_of_a_cpu_and_the_user_is_told_once)
{
    start();
    for (int round = 0; round < 2; round++) {
        struct sim_thread *task = sim_launch("class90", CPU, 1)->tasks[0];
        sim_behave(task, 1);
        sim_run_to(990 * MSEC); /* in a PID namespace it is known only once it has run */
        assert_shares_cpu(task);
        sim_exit(task);
        sim_run(3 * SEC);
        assert_true(is_favored_in_mid_second());
    }
    assert_string_equal(sim_told(step),
                        "another job wants CPU 200, which it shares with this step; "
                        "the step is not favored while this lasts\n");
    assert_in_range(step->join.details.paused_ns[PAUSE_NEIGHBOUR], 10 * SEC, 16 * SEC);
}

TEST(so_does_a_job_of_the_same_class_while_it_is_detached)
{
    start();
    struct sim_step *other = sim_launch("class90", CPU, 1);

    sim_join(other, WIRE_START_DETACHED);
    assert_shares_cpu(other->tasks[0]);
}

TEST(a_neighbour_that_seldom_wakes_does_not_wait_for_a_window_again)
{
    start();
    struct sim_thread *task = sim_launch("class90", CPU, 1)->tasks[0];

    sim_behave(task, 0.1);
    sim_run(3 * SEC);
    sim_sleep(task);
    sim_run(3 * SEC);
    assert_true(is_favored_in_mid_second());
    sim_interrupt(WOKEN_BY_TIMER, task, CPU);
    sim_run(MSEC);
    assert_int_equal(task->state, OBSERVED_RUNNING);
}

TEST(a_job_on_another_cpu_and_a_plain_step_of_the_same_job_are_no_neighbours)
{
    start();
    struct sim_step *script = sim_launch("class90", CPU, 1);

    script->join.job_id = step->join.job_id;
    sim_behave(script->tasks[0], 0.01);
    sim_behave(sim_launch("class90", RANKS, 1)->tasks[0], 1);
    sim_run(15 * SEC);
    assert_true(is_favored_in_mid_second());
    assert_string_equal(sim_told(step), "");
}

TEST(a_suspended_step_changes_nothing_until_it_is_resumed)
{
    struct sim_thread *protected = (start(), sim_fork(NULL, "lockd"));

    sim_rename(protected, "lockd");
    sim_run(3 * SEC);
    assert_true(setting_is_realtime(protected->setting));
    for (int i = 0; i < RANKS; i++)
        sim_sleep(step->tasks[i]);
    step->is_frozen = true;
    sim_run(7 * SEC);

    memset(sim.calls, 0, sizeof(sim.calls));
    memset(sim.wakes, 0, sizeof(sim.wakes));
    sim_run(10 * SEC);
    for (int phase = 0; phase < SIM_PHASES; phase++)
        assert_int_equal(sim.calls[SIM_DAEMON][phase][CALL_SET_LEVEL], 0);
    assert_in_range(sim.wakes[SIM_DAEMON], 5, 25);
    assert_false(sim.is_observed || setting_is_realtime(protected->setting));
    assert_int_equal(step->weight, 100);

    step->is_frozen = false;
    for (int i = 0; i < RANKS; i++)
        sim_behave(step->tasks[i], 1);
    sim_run(2 * SEC);
    assert_true(is_favored_in_mid_second());
    assert_string_equal(sim_told(step), "");
}

static void work(struct sim_thread *task, int64_t work_ns)
{
    for (int64_t done_ns = 0; done_ns < work_ns; sim_run(MSEC))
        done_ns += task->state == OBSERVED_RUNNING ? MSEC : 0;
}

/* A script that runs programs of that length, and may sleep after each second of work. */
static int64_t time_script(int64_t each_ns, int64_t work_ns, int64_t nap_ns)
{
    struct sim_thread *script = sim_fork(NULL, "health-check");
    int64_t start_ns = sim.now_ns;

    sim_interrupt(WOKEN_BY_TIMER, script, CPU);
    for (int64_t done_ns = each_ns; done_ns <= work_ns; done_ns += each_ns) {
        work(script, MSEC);
        struct sim_thread *program = sim_fork(script, "program");
        sim_wake(script, program, CPU);
        sim_sleep(script);
        work(program, each_ns - MSEC);
        if (nap_ns && done_ns % (300 * MSEC) == 0) {
            sim_sleep(program);
            sim_run(nap_ns);
            sim_interrupt(WOKEN_BY_TIMER, program, CPU);
            work(program, MSEC);
        }
        sim_exit_to(program, script);
    }
    sim_sleep(script);
    return sim.now_ns - start_ns;
}

TEST(the_systems_work_is_at_most_ten_seconds_late_however_it_is_cut_up)
{
    static const int64_t scripts[][2] = {
        {3 * SEC, 0}, {100 * MSEC, 0}, {5 * MSEC, 0}, {5 * MSEC, 100 * MSEC}};

    for (size_t i = 0; i < sizeof(scripts) / sizeof(*scripts); i++) {
        sim_boot(RANKS, POLICY);
        sim_behave(sim_launch("class90", CPU, 1)->tasks[0], 1);
        int64_t plain_ns = time_script(scripts[i][0], 3 * SEC, scripts[i][1]);

        start();
        assert_in_range(time_script(scripts[i][0], 3 * SEC, scripts[i][1]) - plain_ns, 5 * SEC,
                        10 * SEC);
        sim_run(SEC);
        assert_true(is_favored_in_mid_second());
    }
}

TEST(a_script_whose_programs_read_a_disk_is_never_later_than_it_is_old)
{
    start();
    struct sim_thread *script = sim_fork(NULL, "build");

    sim_interrupt(WOKEN_BY_TIMER, script, CPU);
    for (int64_t end_ns = sim.now_ns + 7 * SEC; sim.now_ns < end_ns;) {
        work(script, MSEC);
        struct sim_thread *program = sim_fork(script, "program");
        sim_wake(script, program, CPU);
        sim_sleep(script);
        work(program, 3 * MSEC);
        sim_block(program);
        sim_run(MSEC);
        sim_interrupt(WOKEN_BY_DEVICE, program, CPU);
        work(program, MSEC);
        sim_exit_to(program, script);
    }
    assert_null(strstr(sim_told(step), "not favored"));
    assert_true(is_favored_in_mid_second());
}

TEST(work_that_catches_up_in_each_window_is_never_late)
{
    start();
    struct sim_thread *poller = sim_fork(NULL, "poller");

    poller->cpus = cpus_of_one(CPU);
    sim_behave(poller, 0.3);
    for (int i = 0; i < 20; i++) {
        time_script(5 * MSEC, 20 * MSEC, 0);
        sim_run_to(300 * MSEC);
    }
    assert_string_equal(sim_told(step), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_job_keeps_its_share_of_a_cpu_and_the_user_is_told_once),
        cmocka_unit_test(so_does_a_job_of_the_same_class_while_it_is_detached),
        cmocka_unit_test(a_neighbour_that_seldom_wakes_does_not_wait_for_a_window_again),
        cmocka_unit_test(a_job_on_another_cpu_and_a_plain_step_of_the_same_job_are_no_neighbours),
        cmocka_unit_test(a_suspended_step_changes_nothing_until_it_is_resumed),
        cmocka_unit_test(the_systems_work_is_at_most_ten_seconds_late_however_it_is_cut_up),
        cmocka_unit_test(a_script_whose_programs_read_a_disk_is_never_later_than_it_is_old),
        cmocka_unit_test(work_that_catches_up_in_each_window_is_never_late),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
