/* The observer's life on a simulated node, and how the daemon gets over what it has missed. */
#include "cosched/core/cpus.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#include <signal.h>

#define POLICY "ClockSource=none\nClassName=c Window=fixed\n"
#define BUSY 10
#define HELPER 11

static struct sim_step *step;

/* The last step's tasks would be neighbours. */
static void join(void)
{
    for (int i = 0; sim.step_count && i < step->task_count; i++)
        sim_exit(step->tasks[i]);
    step = sim_launch("c", 0, 2);
    sim_join(step, 0);
}

static void start(bool in_first_namespace)
{
    sim_boot(4, POLICY);
    sim.in_first_namespace = in_first_namespace;
    join();
    assert_true(step->admitted);
    sim_run(SEC);
    sim_run_to(100 * MSEC);
}

static int priority_of(const struct sim_thread *thread)
{
    return thread->setting.priority;
}

static void pass_a_window(void)
{
    sim_run_to(950 * MSEC);
    sim_run_to(50 * MSEC);
}

static void assert_plain(void)
{
    for (int i = 0; i < step->task_count; i++)
        assert_memory_equal(&step->tasks[i]->setting, &(struct setting){0}, sizeof(struct setting));
    assert_int_equal(step->weight, 100);
}

static void assert_flipping(void)
{
    sim_run_to(950 * MSEC);
    assert_int_equal(step->tasks[1]->setting.policy, SCHED_IDLE);
    sim_run_to(500 * MSEC);
    assert_int_equal(priority_of(step->tasks[1]), BUSY);

    struct sim_thread *born = sim_clone(step->tasks[1]);
    sim_run(MSEC);
    assert_int_equal(priority_of(born), HELPER);
}

TEST(it_is_attached_for_the_first_step_and_detached_soon_after_the_last)
{
    sim_boot(4, POLICY);
    sim_run(5 * SEC);
    assert_false(sim.ours[SIM_ATTACHER]->alive);

    for (int round = 0; round < 2; round++) {
        int64_t start_ns = sim.now_ns;
        join();
        assert_true(step->admitted && sim.is_observed);
        assert_in_range(sim.now_ns - start_ns, 50 * MSEC, 60 * MSEC);
        assert_flipping();
        sim_leave(step);
        sim_run(15 * SEC);
        assert_false(sim.is_observed);
        assert_null(sim_observed());
    }
}

TEST(a_step_that_follows_another_does_not_wait_for_it)
{
    start(false);
    sim_leave(step);
    sim_run(200 * MSEC);

    int64_t start_ns = sim.now_ns;
    join();
    assert_in_range(sim.now_ns - start_ns, 0, 10 * MSEC);
    assert_flipping();
}

TEST(where_it_cannot_load_a_step_is_refused_with_the_cause_until_that_is_mended)
{
    sim_boot(4, POLICY);
    sim.obstacle = "the kernel has no BTF";
    join();
    assert_true(step->refused);
    assert_mentions(step->told, "the kernel has no BTF");
    sim_run(2 * SEC);
    assert_int_equal(step->tasks[0]->changes, 0);
    assert_plain();

    sim.obstacle = NULL;
    join();
    assert_true(step->admitted);
    assert_flipping();
}

TEST(off_detaches_it_and_on_brings_it_and_the_step_back)
{
    start(false);
    sim.switched_off = true;
    sim_run(2 * SEC);
    assert_false(sim.is_observed);
    assert_plain();

    struct sim_thread *unseen = sim_clone(step->tasks[0]);
    sim.switched_off = false;
    sim_run(2 * SEC);
    assert_flipping();
    assert_int_equal(priority_of(unseen), HELPER);
}

TEST(a_step_is_plain_from_the_helpers_death_until_another_has_attached_it)
{
    start(false);
    sim.obstacle = "the kernel is locked down";
    sim_signal(SIM_ATTACHER, SIGKILL);
    sim_run(10 * MSEC);
    assert_plain();
    sim_run(5 * SEC);
    assert_plain();
    assert_mentions(sim_told(step), "cosched-attach has died");

    sim.obstacle = NULL;
    sim_run(30 * SEC);
    assert_flipping();
}

TEST(it_goes_with_the_daemon_and_comes_with_the_next)
{
    start(false);
    sim_signal(SIM_DAEMON, SIGKILL);
    sim_run(SEC);
    assert_false(sim.is_observed);

    sim_start_daemon();
    sim_join(step, WIRE_REJOIN);
    assert_flipping();
}

TEST(a_missed_birth_is_made_up_for_by_the_next_window)
{
    static const unsigned skips[] = {SKIP_BIRTHS, SKIP_QUESTIONS, SKIP_BIRTHS | SKIP_WAKEUPS};

    for (int round = 0; round < 2 * 2 * 3; round++) {
        start(round % 2);
        sim.skips = skips[round / 4];
        struct sim_thread *born =
            round & 2 ? sim_clone(step->tasks[0]) : sim_fork(step->tasks[0], "child");
        sim_run(10 * MSEC);
        sim.skips = SKIP_NOTHING;
        pass_a_window();
        assert_int_equal(priority_of(born), HELPER);

        struct sim_thread *next = sim_clone(born);
        sim_run(MSEC);
        assert_int_equal(priority_of(next), HELPER);
    }
}

TEST(a_missed_switch_or_wake_up_is_made_up_for_by_the_next_window)
{
    static const unsigned skips[] = {SKIP_SWITCHES, SKIP_WAKEUPS, SKIP_SWITCHES | SKIP_WAKEUPS};

    for (int round = 0; round < 3; round++) {
        start(false);
        struct sim_thread *helper = sim_clone(step->tasks[0]);
        pass_a_window();
        sim.skips = skips[round];
        sim_sleep(step->tasks[0]);
        sim_behave(helper, 1);
        sim.skips = SKIP_NOTHING;
        pass_a_window();
        assert_int_equal(priority_of(helper), BUSY);
        pass_a_window();
        assert_int_equal(priority_of(step->tasks[0]), HELPER);
        assert_string_equal(sim_told(step), "");
    }
}

TEST(whoever_gets_the_id_of_a_member_is_left_alone_whatever_was_missed)
{
    for (unsigned round = 0; round < 2 * 2 * 8; round++) {
        start(round % 2);
        struct sim_thread *ended = sim_clone(step->tasks[0]);
        sim_run(200 * MSEC);
        sim.ring_is_full = round & 2;
        sim.skips = round / 4;
        sim_exit(ended);
        if (sim.skips & SKIP_SWITCHES) /* of its end, only the next review can know */
            pass_a_window();
        sim.last_id = ended->tid - 1;
        struct sim_thread *stranger = sim_fork(NULL, "stranger");
        sim.ring_is_full = false;
        sim.skips = SKIP_NOTHING;
        struct sim_thread *child = sim_fork(stranger, "child");
        sim_behave(stranger, 0.01);
        sim_run(3 * SEC);

        assert_int_equal(stranger->tid, ended->tid);
        assert_int_equal(stranger->changes + child->changes, 0);
    }
}

TEST(whoever_gets_a_members_id_while_it_is_detached_is_left_alone)
{
    start(false);
    struct sim_thread *ended = sim_clone(step->tasks[0]);
    sim_run(10 * MSEC);
    sim_exit(ended);
    sim.obstacle = "the kernel is locked down";
    sim_signal(SIM_ATTACHER, SIGKILL);
    sim_run(10 * MSEC);
    sim.last_id = ended->tid - 1;
    struct sim_thread *stranger = sim_fork(NULL, "stranger");
    sim_run(2 * SEC);
    sim_leave(step);
    sim_run(100 * MSEC);

    assert_int_equal(stranger->tid, ended->tid);
    assert_int_equal(stranger->changes, 0);
}

TEST(a_thread_that_takes_over_its_process_by_exec_is_still_followed_and_restored)
{
    for (int in_first_namespace = 0; in_first_namespace < 2; in_first_namespace++) {
        start(in_first_namespace);
        struct sim_thread *heir = sim_clone(step->tasks[0]);
        sim_run(100 * MSEC);
        sim_exec(heir);
        sim_behave(heir, 1);
        sim_run(100 * MSEC);
        assert_int_equal(priority_of(heir), BUSY);
        sim_run_to(950 * MSEC);
        assert_int_equal(heir->setting.policy, SCHED_IDLE);

        sim_leave(step);
        sim_run(100 * MSEC);
        assert_memory_equal(&heir->setting, &(struct setting){0}, sizeof(struct setting));
    }
}

TEST(a_thread_that_finds_no_record_is_counted_and_pauses_its_step_while_it_lives)
{
    struct sim_thread *last = NULL;

    start(false);
    sim.ids_collide = true;
    for (int i = 0; i <= OBSERVER_WAYS; i++)
        last = sim_clone(step->tasks[0]);
    sim.ids_collide = false;
    sim_run(100 * MSEC);
    assert_true(sim_observed()->lost_tasks > 0);
    assert_plain();
    assert_mentions(sim_told(step), "too many threads");

    sim_exit(last);
    sim_run(2 * SEC);
    assert_flipping();
}

TEST(a_step_whose_tasks_find_no_records_is_never_favored)
{
    sim_boot(OBSERVER_WAYS + 1, POLICY);
    sim.ids_collide = true;
    step = sim_launch("c", 0, OBSERVER_WAYS + 1);
    sim_join(step, 0);
    sim_run_to(500 * MSEC);

    assert_plain();
    assert_mentions(sim_told(step), "too many threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_attached_for_the_first_step_and_detached_soon_after_the_last),
        cmocka_unit_test(a_step_that_follows_another_does_not_wait_for_it),
        cmocka_unit_test(
            where_it_cannot_load_a_step_is_refused_with_the_cause_until_that_is_mended),
        cmocka_unit_test(off_detaches_it_and_on_brings_it_and_the_step_back),
        cmocka_unit_test(a_step_is_plain_from_the_helpers_death_until_another_has_attached_it),
        cmocka_unit_test(it_goes_with_the_daemon_and_comes_with_the_next),
        cmocka_unit_test(a_missed_birth_is_made_up_for_by_the_next_window),
        cmocka_unit_test(a_missed_switch_or_wake_up_is_made_up_for_by_the_next_window),
        cmocka_unit_test(whoever_gets_the_id_of_a_member_is_left_alone_whatever_was_missed),
        cmocka_unit_test(whoever_gets_a_members_id_while_it_is_detached_is_left_alone),
        cmocka_unit_test(
            a_thread_that_takes_over_its_process_by_exec_is_still_followed_and_restored),
        cmocka_unit_test(
            a_thread_that_finds_no_record_is_counted_and_pauses_its_step_while_it_lives),
        cmocka_unit_test(a_step_whose_tasks_find_no_records_is_never_favored),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
