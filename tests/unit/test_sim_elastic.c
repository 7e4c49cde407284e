/* Elastic windows on a simulated node of 384 CPUs. */
#include "cosched/core/tally.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#include <stdio.h>

#define RANKS 384

static struct sim_step *step;

static void start_as(uint32_t flags, const char *globals, const char *keys)
{
    char policy[256];

    snprintf(policy, sizeof(policy), "ClockSource=none %s\nClassName=c Window=elastic %s\n",
             globals, keys);
    sim_boot(RANKS, policy);
    step = sim_launch("c", 0, RANKS);
    sim_join(step, WIRE_REPORT | flags);
    sim_run(SEC);
    sim_run_to(100 * MSEC);
}

static void start(const char *globals, const char *keys)
{
    start_as(0, globals, keys);
}

static bool is_open(void)
{
    return !setting_is_realtime(step->tasks[0]->setting);
}

static int64_t await(bool open)
{
    int64_t start_ns = sim.now_ns;

    while (is_open() != open)
        sim_run(50 * USEC);
    return sim.now_ns - start_ns;
}

static void queue(struct sim_thread *task, int cpu)
{
    sim_interrupt(WOKEN_BY_TIMER, task, cpu);
}

/* Wakes another at its end, unless that is NULL. */
static void work(struct sim_thread *task, int64_t length_ns, struct sim_thread *next)
{
    while (task->state != OBSERVED_RUNNING)
        sim_run(50 * USEC);
    sim_run(length_ns);
    if (next)
        sim_wake(task, next, task->cpu + 1);
    sim_sleep(task);
}

static struct wire_windows totals(void)
{
    sim_leave(step);
    sim_run(100 * MSEC);
    sim_told(step);
    return step->join.details.windows;
}

TEST(a_quiet_window_opens_on_the_grid_and_closes_at_the_floor)
{
    start("", "");

    assert_near(await(true), 800 * MSEC, 200 * USEC);
    assert_in_range(await(false), 53 * MSEC, 54 * MSEC);
    sim_run(4 * MSEC);
    for (int cpu = 0; cpu < RANKS; cpu++)
        assert_true(setting_is_realtime(step->tasks[cpu]->setting));
    sim_run(10 * SEC);

    struct wire_windows windows = totals();
    struct tally tally;
    memcpy(&tally, step->join.tally.totals, sizeof(tally));
    assert_int_equal(windows.count, 12);
    assert_near(windows.total_ns, 636 * MSEC, 12 * MSEC);
    assert_int_equal(windows.overflowed, 0);
    assert_int_equal(tally.flips, 24);
    assert_near(tally.spent_ns[USE_WINDOW], 1165 * MSEC, 10 * MSEC);
}

TEST(it_lasts_as_long_as_the_waiting_work_and_what_that_passes_on)
{
    start("KernelGuard=ignore", "");
    struct sim_thread *first = sim_fork(NULL, "collector"), *second = sim_fork(NULL, "logger");

    queue(first, 200);
    await(true);
    work(first, 30 * MSEC, second);
    work(second, 20 * MSEC, NULL);
    assert_in_range(await(false), 2 * MSEC, 3 * MSEC);
}

TEST(it_closes_as_soon_as_a_task_that_awaits_no_reply_is_done)
{
    for (int64_t length_ns = 3 * MSEC; length_ns < 50 * MSEC; length_ns += 7300 * USEC) {
        start("KernelGuard=ignore", "");
        struct sim_thread *task = sim_fork(NULL, "collector");
        queue(task, 200);
        await(true);
        sim_run(2 * MSEC);
        long wakes = sim.wakes[SIM_DAEMON];
        work(task, length_ns, NULL);
        assert_in_range(sim.wakes[SIM_DAEMON] - wakes, 0, 3 + length_ns / (10 * MSEC));
        assert_in_range(await(false), 0, 200 * USEC);
    }
}

TEST(what_other_real_time_tasks_take_of_a_cpu_is_added_to_the_floor)
{
    start("", "");
    struct sim_thread *tasks[] = {sim_fork(NULL, "ptp4l"), sim_fork(NULL, "irq")};
    int64_t opened_ns = (await(true), sim.now_ns);

    sim_run(5 * MSEC);
    for (int i = 0; i < 2; i++) {
        tasks[i]->setting = (struct setting){SCHED_FIFO, .priority = 45};
        queue(tasks[i], 7 + i);
        work(tasks[i], (10 - 4 * i) * MSEC, NULL);
    }
    await(false);
    assert_in_range(sim.now_ns - opened_ns, 63 * MSEC, 64 * MSEC);
    await(true);
    assert_in_range(await(false), 53 * MSEC, 54 * MSEC);
}

TEST(a_daemon_whose_replies_come_within_2_ms_keeps_it_open)
{
    start_as(WIRE_ONE_NODE, "KernelGuard=ignore", "");
    struct sim_thread *client = sim_fork(NULL, "client");

    queue(client, 7);
    await(true);
    for (int i = 0; i < 30; i++) {
        work(client, 100 * USEC, NULL);
        sim_run(2 * MSEC);
        assert_true(is_open());
        queue(client, 7);
    }
}

TEST(a_task_that_waits_for_a_device_has_longer)
{
    start("KernelGuard=ignore", "");
    struct sim_thread *reader = sim_fork(NULL, "reader");

    queue(reader, 7);
    await(true);
    sim_run(100 * USEC);
    sim_block(reader);
    assert_in_range(await(false), 9 * MSEC, 11 * MSEC);
}

TEST(work_that_arrives_meanwhile_does_not)
{
    start("", "");

    await(true);
    for (int i = 0; i < 54; i++) {
        struct sim_thread *late = sim_fork(NULL, "late");
        queue(late, 1 + i);
        work(late, MSEC, NULL);
    }
    assert_false(is_open());
}

TEST(it_ends_where_a_fixed_one_would_and_that_counts_as_an_overflow)
{
    start_as(WIRE_ONE_NODE, "", "");
    struct sim_thread *hog = sim_fork(NULL, "hog");

    queue(hog, 9);
    await(true);
    assert_near(await(false), 100 * MSEC, 200 * USEC);
    sim_run(100 * MSEC);
    assert_int_equal(totals().overflowed, 1);
}

TEST(a_task_that_never_takes_its_cpu_holds_no_window_open)
{
    start("", "");

    struct sim_thread *task = sim_fork(NULL, "asleep");
    queue(task, 9);
    sim.skips = SKIP_SWITCHES;
    sim_sleep(task);
    sim.skips = SKIP_NOTHING;
    await(true);
    assert_in_range(await(false), 53 * MSEC, 54 * MSEC);
}

TEST(a_detached_thread_is_such_work_while_it_is_runnable)
{
    start("", "");

    sim_ask(step->tasks[5], WIRE_DETACH);
    await(true);
    assert_near(await(false), 100 * MSEC, 200 * USEC);
    sim_behave(step->tasks[5], 0);
    await(true);
    assert_in_range(await(false), 53 * MSEC, 54 * MSEC);
}

TEST(any_second_has_the_floor_whatever_the_schedule)
{
    static const char *const classes[] = {"Period=5s Duty=50", "Period=3s Duty=80", "Period=100ms",
                                          "Period=2s Duty=94", "Duty=20"};
    static bool open[60000];

    for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++) {
        start("", classes[i]);
        for (int at = 0, sum = 0; at < 60000; at++) {
            sim_run(200 * USEC);
            open[at] = is_open();
            sum += open[at] - (at >= 5000 && open[at - 5000]);
            if (at >= 5000)
                assert_in_range(sum * 200 * USEC, 52 * MSEC, 65 * MSEC);
        }
    }
}

TEST(the_next_window_is_this_one_until_it_has_closed)
{
    start("", "");
    int64_t second_ns = (sim.now_ns + sim.offset_ns) / SEC * SEC;

    sim_run_to(930 * MSEC);
    assert_int_equal(sim_query(step->tasks[0]).window_start_ns, second_ns + 900 * MSEC);
    assert_int_equal(sim_query(step->tasks[0]).window_end_ns, second_ns + SEC);
    sim_run_to(970 * MSEC);
    assert_int_equal(sim_query(step->tasks[0]).window_start_ns, second_ns + 1900 * MSEC);
}

TEST(a_node_that_cannot_shrink_the_guard_says_so_once_and_keeps_the_floor)
{
    start("KernelGuard=shrink", "");

    assert_near(await(true), 800 * MSEC, 200 * USEC);
    assert_in_range(await(false), 53 * MSEC, 54 * MSEC);
    sim_leave(step);
    sim_run(SEC);
    sim_join(sim_launch("c", 0, 1), 0);
    sim_run(SEC);
    const char *line = strstr(sim.log, "shrink fails");
    assert_true(line && !strstr(line + 1, "shrink fails"));
}

TEST(the_house_is_kept_however_short_the_window)
{
    start("KernelGuard=ignore", "Period=100ms");

    sim_run(3 * SEC);
    sim_told(step);
    assert_in_range(step->join.details.windows.count, 30, 42);
    assert_in_range(step->join.details.windows.last_ns, MSEC, 4 * MSEC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quiet_window_opens_on_the_grid_and_closes_at_the_floor),
        cmocka_unit_test(it_lasts_as_long_as_the_waiting_work_and_what_that_passes_on),
        cmocka_unit_test(it_closes_as_soon_as_a_task_that_awaits_no_reply_is_done),
        cmocka_unit_test(what_other_real_time_tasks_take_of_a_cpu_is_added_to_the_floor),
        cmocka_unit_test(a_daemon_whose_replies_come_within_2_ms_keeps_it_open),
        cmocka_unit_test(a_task_that_waits_for_a_device_has_longer),
        cmocka_unit_test(work_that_arrives_meanwhile_does_not),
        cmocka_unit_test(it_ends_where_a_fixed_one_would_and_that_counts_as_an_overflow),
        cmocka_unit_test(a_task_that_never_takes_its_cpu_holds_no_window_open),
        cmocka_unit_test(a_detached_thread_is_such_work_while_it_is_runnable),
        cmocka_unit_test(any_second_has_the_floor_whatever_the_schedule),
        cmocka_unit_test(the_next_window_is_this_one_until_it_has_closed),
        cmocka_unit_test(a_node_that_cannot_shrink_the_guard_says_so_once_and_keeps_the_floor),
        cmocka_unit_test(the_house_is_kept_however_short_the_window),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
