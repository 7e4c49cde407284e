/* The heuristics, against a model: an iteration lasts as long as the most loaded core's work. */
#include "cosched/core/balance.h"
#include "tests/unit/clock_check.h"

#include <stdlib.h>

#define RANKS 4

static const int bt_mz[] = {18, 29, 66, 100}, swapped[] = {100, 29, 66, 18},
                 even[] = {50, 50, 50, 50};

static struct {
    struct topology topology;
    cpu_set_t cpus;
    struct balancer balancer;
    struct balance_rank ranks[RANKS];
    enum balance heuristic;
    int penalty; /* in percent, for each rank away from where it started */
    int jitter;
} job;

/* The ranks start in blocks. */
static void start(enum balance heuristic, int threads_per_core, int cores_per_node)
{
    job = (__typeof__(job)){.heuristic = heuristic, .topology.count = 2 * threads_per_core};
    for (int cpu = 0; cpu < job.topology.count; cpu++) {
        job.topology.cpus[cpu].core = cpu / threads_per_core;
        job.topology.cpus[cpu].node = cpu / threads_per_core / cores_per_node;
        CPU_SET(cpu, &job.cpus);
    }
    for (int i = 0; i < RANKS; i++)
        job.ranks[i].now.cpu = i * threads_per_core / 2;
}

static int iteration(const int *loads)
{
    int cores[2] = {0}, percent = 100;

    for (int i = 0; i < RANKS; i++) {
        int core = job.topology.cpus[job.ranks[i].now.cpu].core;
        cores[core] += loads[i];
        percent += core != i / 2 ? job.penalty : 0;
    }
    return (cores[0] > cores[1] ? cores[0] : cores[1]) * percent / 100;
}

/* Returns the mean length of an iteration. */
static int run(const int *loads, int reviews)
{
    static unsigned short seed[3] = {1};
    int total = 0;

    for (int review = 0; review < reviews; review++) {
        total += iteration(loads);
        for (int i = 0; i < RANKS; i++) {
            int percent = 100 + (int)(nrand48(seed) % (2 * job.jitter + 1)) - job.jitter;
            job.ranks[i].effort.elapsed_ns += iteration(loads) * NS_PER_MS;
            job.ranks[i].effort.computed_ns += loads[i] * NS_PER_MS * percent / 100;
            job.ranks[i].effort.calls += 10;
        }
        balance_review(&job.balancer, job.heuristic, &job.topology, &job.cpus, job.ranks, RANKS);
    }
    return total / reviews;
}

TEST(bt_mz_gets_the_best_split_in_one_change)
{
    start(BALANCE_UNIFORM, 1, 2);
    job.jitter = 3;
    run(bt_mz, 200);
    assert_int_equal(iteration(bt_mz), 18 + 29 + 66);
    assert_int_equal(job.balancer.changes, 1);
    assert_int_equal(job.ranks[3].now.handicap, 0);
    assert_int_equal(job.ranks[2].now.handicap, 0);
    assert_in_range(job.ranks[0].now.handicap, job.ranks[1].now.handicap + 1, BALANCE_MAX_HANDICAP);
}

TEST(on_hardware_threads_heavy_pairs_with_light_and_each_keeps_a_thread)
{
    cpu_set_t used = {0};

    start(BALANCE_ADAPTIVE, 2, 2);
    run(bt_mz, 10);
    assert_int_equal(iteration(bt_mz), 18 + 100);
    for (int i = 0; i < RANKS; i++) {
        CPU_SET(job.ranks[i].now.cpu, &used);
        assert_int_equal(job.ranks[i].now.handicap, 0);
    }
    assert_int_equal(CPU_COUNT(&used), RANKS);
}

TEST(an_even_load_with_jitter_is_left_alone)
{
    start(BALANCE_ADAPTIVE, 1, 2);
    job.jitter = 4;
    run(even, 1000);
    assert_int_equal(job.balancer.changes, 0);
}

TEST(adaptive_follows_a_load_that_moves_and_uniform_keeps_to_the_history)
{
    int lengths[BALANCE_KINDS];

    for (enum balance heuristic = BALANCE_UNIFORM; heuristic < BALANCE_KINDS; heuristic++) {
        start(heuristic, 1, 2);
        run(bt_mz, 100);
        run(swapped, 5);
        lengths[heuristic] = iteration(swapped);
    }
    assert_in_range(lengths[BALANCE_ADAPTIVE], 113, 118);
    assert_int_equal(lengths[BALANCE_UNIFORM], 100 + 29 + 66);
}

TEST(a_change_that_slows_the_job_is_taken_back_and_tried_ever_less_often)
{
    start(BALANCE_ADAPTIVE, 1, 2);
    job.penalty = 150;
    assert_in_range(run(bt_mz, 1000), 166, 166 * 105 / 100);
    assert_in_range(job.balancer.retreats, 3, 8);
    assert_int_equal(job.balancer.retreats, job.balancer.changes);
}

TEST(no_rank_leaves_its_numa_node)
{
    start(BALANCE_ADAPTIVE, 1, 1);
    run(bt_mz, 20);
    for (int i = 0; i < RANKS; i++)
        assert_int_equal(job.ranks[i].now.cpu, i / 2);
}

TEST(nothing_changes_while_a_rank_has_no_news)
{
    start(BALANCE_ADAPTIVE, 1, 2);
    run(bt_mz, 1);
    for (int i = 0; i < 10; i++)
        assert_false(balance_review(&job.balancer, job.heuristic, &job.topology, &job.cpus,
                                    job.ranks, RANKS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bt_mz_gets_the_best_split_in_one_change),
        cmocka_unit_test(on_hardware_threads_heavy_pairs_with_light_and_each_keeps_a_thread),
        cmocka_unit_test(an_even_load_with_jitter_is_left_alone),
        cmocka_unit_test(adaptive_follows_a_load_that_moves_and_uniform_keeps_to_the_history),
        cmocka_unit_test(a_change_that_slows_the_job_is_taken_back_and_tried_ever_less_often),
        cmocka_unit_test(no_rank_leaves_its_numa_node),
        cmocka_unit_test(nothing_changes_while_a_rank_has_no_news),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
