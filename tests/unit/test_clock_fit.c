/* The estimate of a drifting clock, from noisy samples, in simulated time. */
#include "clocksync/fit.h"
#include "tests/unit/clock_check.h"

#define SEEDS 300
#define DELAY_NS (30 * USEC)

struct world {
    unsigned short seed[3];
    int64_t now_ns;
    double offset_ns;
    double rate;
    int since_outlier;
    struct fit fit;
    struct estimate estimate;
};

/* Any offset up to a year, and any rate that a crystal may have. */
static struct world world_from(unsigned short seed)
{
    struct world world = {.seed = {0x330e, seed, 1}, .now_ns = SEC};

    world.offset_ns = uniform(world.seed, -3e15, 3e15);
    world.rate = uniform(world.seed, -100e-6, 100e-6);
    return world;
}

static void pass(struct world *world, int64_t ns)
{
    world->now_ns += ns;
    world->offset_ns += world->rate * (double)ns;
}

/* Stamps jitter by 3 us, and about one in ten is up to 50 ms late. */
static void measure(struct world *world)
{
    double noise_ns = uniform(world->seed, -3e3, 3e3);

    pass(world, (int64_t)uniform(world->seed, 0.5e9, 1.5e9));
    if (++world->since_outlier > 5 && uniform(world->seed, 0, 1) < 0.2) {
        noise_ns += uniform(world->seed, 0, 50e6);
        world->since_outlier = 0;
    }
    fit_add(&world->fit, (struct sample){world->now_ns, (int64_t)(world->offset_ns + noise_ns)},
            DELAY_NS, &world->estimate);
}

static void measure_times(struct world *world, int count)
{
    while (count-- > 0)
        measure(world);
}

static struct clocksync_reading assert_bound_holds(const struct world *world)
{
    struct clocksync_reading reading = estimate_at(&world->estimate, world->now_ns);

    assert_near(reading.offset_ns, (int64_t)world->offset_ns, reading.error_ns);
    return reading;
}

TEST(few_samples_give_no_bound)
{
    struct world world = world_from(0);

    measure_times(&world, 4);
    assert_false(world.estimate.bounded);
    measure(&world);
    assert_true(world.estimate.bounded);
}

TEST(outliers_move_neither_the_offset_nor_the_bound)
{
    for (unsigned short seed = 0; seed < SEEDS; seed++) {
        struct world world = world_from(seed);

        measure_times(&world, FIT_SAMPLES);
        for (int i = 0; i < 100; i++) {
            measure(&world);

            struct clocksync_reading reading = assert_bound_holds(&world);
            assert_near(reading.offset_ns, (int64_t)world.offset_ns, 10 * USEC);
            assert_in_range(reading.error_ns, DELAY_NS, 100 * USEC);
        }
    }
}

TEST(in_holdover_the_bound_outgrows_a_wandering_rate)
{
    for (unsigned short seed = 0; seed < SEEDS; seed++) {
        struct world world = world_from(seed);

        measure_times(&world, 5 + seed % 30);
        world.rate += uniform(world.seed, -10e-6, 10e-6);
        for (int64_t age_s = 1; age_s < 100; age_s++) {
            pass(&world, SEC);
            assert_true(assert_bound_holds(&world).error_ns >= age_s * 15 * USEC);
        }
    }
}

TEST(a_jump_of_the_master_is_in_the_bound_from_the_second_sample)
{
    for (unsigned short seed = 0; seed < SEEDS; seed++) {
        struct world world = world_from(seed);

        measure_times(&world, 20);
        world.since_outlier = -100;
        measure(&world);
        world.offset_ns += uniform(world.seed, -1, 1) * (seed % 2 ? 1e9 : 2e6);
        measure(&world);
        for (int i = 0; i < FIT_SAMPLES; i++) {
            measure(&world);
            assert_bound_holds(&world);
        }
        assert_in_range(assert_bound_holds(&world).error_ns, 0, 100 * USEC);
    }
}

TEST(a_slew_is_in_the_bound_from_the_second_sample_and_is_then_followed)
{
    for (unsigned short seed = 0; seed < SEEDS; seed++) {
        struct world world = world_from(seed);

        measure_times(&world, 20);
        world.since_outlier = -100;
        measure(&world);
        world.rate += uniform(world.seed, -1, 1) * (seed % 2 ? 0.083 : 500e-6);
        measure(&world);
        for (int i = 0; i < FIT_SAMPLES; i++) {
            measure(&world);
            assert_bound_holds(&world);
        }
        assert_in_range(assert_bound_holds(&world).error_ns, 0, 100 * USEC);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_samples_give_no_bound),
        cmocka_unit_test(outliers_move_neither_the_offset_nor_the_bound),
        cmocka_unit_test(in_holdover_the_bound_outgrows_a_wandering_rate),
        cmocka_unit_test(a_jump_of_the_master_is_in_the_bound_from_the_second_sample),
        cmocka_unit_test(a_slew_is_in_the_bound_from_the_second_sample_and_is_then_followed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
