/* What one user of a simulated node can learn of another, or do to the daemon. */
#include "cosched/daemon/serve/requests.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#define POLICY                                                                                     \
    "ClockSource=none\nClassName=DEFAULT Window=fixed\nClassName=mine Rescue=no\n"                 \
    "ClassName=secret Duty=50\n"
#define OTHER_USER (SIM_USER + 1)

static struct sim_step *step;

static void start(uint32_t flags)
{
    sim_boot(4, POLICY);
    step = sim_launch("mine", 0, 2);
    sim_join(step, flags);
    sim_run_to(110 * MSEC);
}

/* One of a job that is known would pause the step as a neighbour, before it could hold that up. */
static struct sim_thread *task_of(uid_t uid, bool in_a_job)
{
    struct sim_step *other = in_a_job ? sim_launch("secret", 3, 1) : NULL;
    struct sim_thread *task = sim_fork(other ? other->stepd : NULL, "plans");

    if (other)
        other->join.job_id = 0;
    task->uid = uid;
    return task;
}

/* The first rank sleeps until that task has had the CPU of the second. */
static void wait_for(struct sim_thread *task)
{
    sim_block(step->tasks[0]);
    sim_interrupt(WOKEN_BY_DEVICE, task, 1);
    while (task->state != OBSERVED_RUNNING)
        sim_run(MSEC);
    sim_wake(task, step->tasks[0], 0);
    sim_sleep(task);
    sim_run(200 * MSEC);
}

TEST(an_awaited_task_is_named_only_if_it_is_the_users_or_the_systems)
{
    static const struct {
        uid_t uid;
        bool in_a_job;
        const char *shown;
    } cases[] = {{OTHER_USER, true, "another job"},
                 {0, true, "another job"},
                 {OTHER_USER, false, "another user"},
                 {SIM_USER, true, "plans"},
                 {0, false, "plans"}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        start(WIRE_REPORT);
        struct sim_thread *task = task_of(cases[i].uid, cases[i].in_a_job);
        for (int round = 0; round < 10; round++)
            wait_for(task);
        assert_mentions(sim_told(step), cases[i].shown);
        assert_int_equal(!strstr(step->told, "plans"), strcmp(cases[i].shown, "plans") != 0);
        assert_string_equal(step->join.details.rescues.held_up_by, cases[i].shown);
    }
}

TEST(a_starved_task_of_another_user_is_not_named)
{
    start(0);
    struct sim_thread *task = task_of(OTHER_USER, false);

    sim_interrupt(WOKEN_BY_TIMER, task, 0);
    sim_run(7 * SEC);
    assert_mentions(sim_told(step), "the work of another user");
    assert_null(strstr(step->told, "plans"));
}

TEST(a_refusal_names_the_class_that_is_in_the_way_only_to_its_own_user)
{
    for (uid_t uid = SIM_USER; uid <= OTHER_USER; uid++) {
        sim_boot(4, POLICY);
        struct sim_step *first = sim_launch("secret", 0, 2);
        first->join.uid = uid;
        sim_join(first, 0);
        sim_join(step = sim_launch("mine", 0, 2), 0);
        assert_true(step->refused);
        assert_mentions(step->told, uid == SIM_USER ? "class secret" : "another job");
        assert_int_equal(!strstr(step->told, "secret"), uid != SIM_USER);
    }
}

TEST(no_number_in_a_request_upsets_the_daemon)
{
    static const int64_t numbers[] = {INT64_MAX, INT64_MIN, -1, 0, INT64_MAX / 2, 1};
    const int count = sizeof(numbers) / sizeof(*numbers);

    start(WIRE_TRIAL | WIRE_REPORT);
    for (int i = 0; i < count * count * count; i++) {
        int64_t a = numbers[i % count], b = numbers[i / count % count],
                c = numbers[i / count / count];
        struct wire_process reply = sim_tell_progress(
            step->tasks[0], (struct wire_progress){.counts = a, b, c, .at_ns = a});
        assert_near(reply.window_start_ns, sim.now_ns + sim.offset_ns, 2 * SEC);
        sim_tell_collections(step->tasks[0], (struct wire_collections){a, {a, b, c}, {c, b, a}});
        sim_run(50 * MSEC);
    }
    assert_true(sim.ours[SIM_DAEMON]->alive);
    assert_true(step->join.details.collections.times_ns[0] >= 0);
}

/* Grid time is then ahead of the node's clock, as it can be under PTP. */
TEST(a_time_at_the_end_of_all_time_counts_as_now)
{
    int64_t now_ns = 1700000000 * SEC;

    assert_int_equal(request_grid_time(INT64_MAX, now_ns, -SEC), now_ns);
    assert_int_equal(request_grid_time(INT64_MIN, now_ns, SEC), now_ns - SEC);
    assert_int_equal(request_grid_time(now_ns - 37 * SEC - MSEC, now_ns, -37 * SEC), now_ns - MSEC);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_awaited_task_is_named_only_if_it_is_the_users_or_the_systems),
        cmocka_unit_test(a_starved_task_of_another_user_is_not_named),
        cmocka_unit_test(a_refusal_names_the_class_that_is_in_the_way_only_to_its_own_user),
        cmocka_unit_test(no_number_in_a_request_upsets_the_daemon),
        cmocka_unit_test(a_time_at_the_end_of_all_time_counts_as_now),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
