/* Defer, the helpers that a record names, and the periods for collections, on a simulated node. */
#include "cosched/core/cpus.h"
#include "tests/sim/sim.h"
#include "tests/unit/clock_check.h"

#define POLICY                                                                                     \
    "ClockSource=kernel\nClassName=c Defer=sampler,log* Window=elastic\n"                          \
    "ClassName=calm Favored=nice:0 Duty=100 Period=2s\n"

static struct sim_step *start(const char *class_name, int ranks, uint32_t flags)
{
    sim_boot(ranks, POLICY);
    struct sim_step *step = sim_launch(class_name, 0, ranks);
    sim_join(step, flags);
    assert_true(step->admitted);
    return step;
}

static struct sim_thread *helper(struct sim_thread *rank, const char *name, double runs)
{
    struct sim_thread *thread = sim_clone(rank);

    sim_run(MSEC);
    sim_rename(thread, name);
    sim_behave(thread, runs);
    return thread;
}

TEST(named_threads_of_384_ranks_keep_their_own_level_and_crowd_nobody)
{
    struct sim_step *step = start("c", 384, 0);
    struct sim_thread *loggers[384], *other = helper(step->tasks[0], "progress", 0.01);

    for (int i = 0; i < 384; i++)
        loggers[i] = helper(step->tasks[i], "logger-1", i ? 0.02 : 1);
    sim_run(3 * SEC);
    sim_run_to(500 * MSEC);
    for (int i = 0; i < 384; i++) {
        assert_int_equal(loggers[i]->setting.policy, SCHED_OTHER);
        assert_int_equal(step->tasks[i]->setting.policy, SCHED_FIFO);
    }
    assert_int_equal(other->setting.priority, 11);
    assert_int_equal(step->weight, 1);

    sim_rename(other, "sampler");
    sim_rename(loggers[1], "worker");
    sim_run(100 * MSEC);
    assert_int_equal(other->setting.policy, SCHED_OTHER);
    assert_int_equal(loggers[1]->setting.priority, 11);
    assert_string_equal(sim_told(step), "");
}

TEST(a_name_is_noticed_though_its_event_is_lost)
{
    struct sim_step *step = start("c", 2, 0);
    struct sim_thread *thread = helper(step->tasks[0], "progress", 0.02);

    sim_run(SEC);
    sim.ring_is_full = true;
    sim_rename(thread, "sampler");
    sim.ring_is_full = false;
    sim_run(3 * SEC);
    sim_run_to(500 * MSEC);
    assert_int_equal(thread->setting.policy, SCHED_OTHER);
    assert_int_equal(step->tasks[0]->setting.policy, SCHED_FIFO);
}

TEST(the_record_names_the_helpers_that_ranks_have_waited_for)
{
    static const char *const names[] = {"light", "heavy", "sampler"};
    static const double shares[] = {0.01, 0.04, 0.02};

    sim_boot(8, POLICY);
    struct sim_step *step = sim_launch("c", 0, 4);
    const struct noise_program *rivals = step->join.details.rivals;
    struct sim_thread *helpers[4][3];

    cpus_add_list(&step->join.cpus, "4-7");
    sim_join(step, WIRE_REPORT);
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 3; j++) {
            helpers[i][j] = helper(step->tasks[i], names[j], 0);
            helpers[i][j]->cpus = cpus_of_one(4 + i);
            sim_behave(helpers[i][j], shares[j]);
        }
    }
    sim_run(3 * SEC);
    sim_told(step);
    assert_int_equal(rivals[0].taken_ns, 0); /* they have run beside the ranks */

    for (int i = 0; i < 4 * 3; i++)
        helpers[i / 3][i % 3]->cpus = cpus_of_one(i / 3);
    sim_run(10 * SEC);
    sim_told(step);
    assert_string_equal(rivals[0].name, "heavy");
    assert_string_equal(rivals[1].name, "light");
    assert_int_equal(rivals[2].taken_ns, 0);
    assert_near(rivals[0].taken_ns, 1450 * MSEC, 200 * MSEC);
}

TEST(collections_get_the_windows_openings_and_are_summed)
{
    struct sim_step *step = start("c", 2, WIRE_REPORT | WIRE_GC);
    struct wire_collections news = {1, {2, 1, -5}, {300, INT64_MAX, 0}};
    const struct wire_collections *sums = &step->join.details.collections;

    sim_run(SEC);
    sim_tell_collections(step->tasks[0], news);
    struct wire_process reply = sim_tell_collections(step->tasks[1], news);
    assert_int_equal(reply.window_start_ns, 900 * MSEC);
    assert_int_equal(reply.window_end_ns, 1900 * MSEC);
    assert_int_equal(sim_tell_collections(sim_fork(NULL, "stranger"), news).state, WIRE_OUTSIDE);
    sim_run(2 * SEC);
    sim_told(step);
    assert_int_equal(sums->processes, 2);
    assert_int_equal(sums->counts[WIRE_ALIGNED], 4);
    assert_int_equal(sums->counts[WIRE_OTHER_COLLECTION], 0);
    assert_true(sums->times_ns[WIRE_FORCED] > 0);
}

TEST(a_class_that_never_flips_gives_its_periods_and_needs_the_clock)
{
    struct sim_step *step = start("calm", 2, WIRE_GC);
    struct wire_collections none = {0};

    sim_run(SEC);
    assert_int_equal(sim_tell_collections(step->tasks[0], none).window_end_ns, 2 * SEC);
    sim.clock_lost = true;
    sim_run(20 * SEC);
    assert_int_equal(sim_tell_collections(step->tasks[0], none).window_end_ns, 0);
    assert_mentions(sim_told(step), "clock");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_threads_of_384_ranks_keep_their_own_level_and_crowd_nobody),
        cmocka_unit_test(a_name_is_noticed_though_its_event_is_lost),
        cmocka_unit_test(the_record_names_the_helpers_that_ranks_have_waited_for),
        cmocka_unit_test(collections_get_the_windows_openings_and_are_summed),
        cmocka_unit_test(a_class_that_never_flips_gives_its_periods_and_needs_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
