#include "cosched/core/cpus.h"
#include "cosched/core/role.h"
#include "tests/unit/clock_check.h"

#define MOST_THREADS 12

static cpu_set_t cpus(const char *list)
{
    cpu_set_t set = {0};

    cpus_add_list(&set, list);
    return set;
}

static cpu_set_t crowding(const cpu_set_t *masks, size_t count)
{
    const cpu_set_t *threads[MOST_THREADS];
    cpu_set_t crowded;

    for (size_t i = 0; i < count; i++)
        threads[i] = &masks[i];
    role_find_crowding(threads, count, &crowded);
    return crowded;
}

static void assert_cpus(cpu_set_t actual, const char *list)
{
    cpu_set_t expected = cpus(list);
    assert_true(CPU_EQUAL(&actual, &expected));
}

TEST(a_list_of_cpus_is_read_as_far_as_it_is_one)
{
    cpu_set_t set = cpus("0-2,8\n"), wide = cpus("1020-99999999999999999999");

    assert_int_equal(CPU_COUNT(&set), 4);
    assert_true(CPU_ISSET(0, &set) && CPU_ISSET(2, &set) && CPU_ISSET(8, &set));
    assert_int_equal(CPU_COUNT(&wide), CPU_SETSIZE - 1020);
    assert_cpus(cpus("3,x,4"), "3");
    assert_cpus(cpus("5-2"), "");
}

TEST(sets_overlap_or_nest)
{
    cpu_set_t low = cpus("0-3"), high = cpus("3-7"), one = cpus("1");

    assert_true(cpus_overlap(&low, &high));
    assert_false(cpus_overlap(&one, &high));
    assert_true(cpus_within(&one, &low));
    assert_false(cpus_within(&low, &one));
}

TEST(a_thread_is_busy_from_60_percent_until_it_sleeps)
{
    assert_int_equal(role_next(ROLE_HELPER, 30 * MSEC, 50 * MSEC, false), ROLE_BUSY);
    assert_int_equal(role_next(ROLE_HELPER, 29 * MSEC, 50 * MSEC, true), ROLE_HELPER);
    assert_int_equal(role_next(ROLE_BUSY, 0, 50 * MSEC, true), ROLE_BUSY);
    assert_int_equal(role_next(ROLE_BUSY, 0, 50 * MSEC, false), ROLE_HELPER);
}

TEST(only_the_cpus_that_busy_threads_must_share_are_crowded)
{
    assert_cpus(crowding(NULL, 0), "");
    assert_cpus(crowding((cpu_set_t[]){cpus("0-1"), cpus("0")}, 2), "");
    assert_cpus(crowding((cpu_set_t[]){cpus("0"), cpus("1023"), cpus("1023")}, 3), "1023");
    assert_cpus(crowding((cpu_set_t[]){cpus("2-3"), cpus("2-3"), cpus("3"), cpus("0-7")}, 4),
                "2-3");
}

/* Hall's theorem: all find a seat unless some of them have fewer CPUs than they are. */
static bool can_be_seated(const cpu_set_t *masks, size_t count)
{
    for (unsigned some = 1; some < 1U << count; some++) {
        cpu_set_t theirs = {0};
        for (size_t i = 0; i < count; i++)
            if (some >> i & 1)
                CPU_OR(&theirs, &theirs, &masks[i]);
        if (CPU_COUNT(&theirs) < __builtin_popcount(some))
            return false;
    }
    return true;
}

TEST(crowding_is_never_missed_and_is_exact_for_masks_that_nest)
{
    unsigned short seed[3] = {1};

    for (int i = 0; i < 4000; i++) {
        cpu_set_t masks[MOST_THREADS] = {0};
        size_t count = 1 + nrand48(seed) % 9;
        bool nested = i % 2;

        for (size_t j = 0; j < count; j++) {
            long width = 1 << nrand48(seed) % 4, first = nrand48(seed) % 8 / width * width;
            for (long cpu = first; cpu < first + width; cpu++) {
                long chosen = nested ? cpu : nrand48(seed) % 8;
                CPU_SET(chosen, &masks[j]);
            }
        }
        cpu_set_t crowded = crowding(masks, count);
        if (nested || !CPU_COUNT(&crowded))
            assert_int_equal(!CPU_COUNT(&crowded), can_be_seated(masks, count));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_cpus_is_read_as_far_as_it_is_one),
        cmocka_unit_test(sets_overlap_or_nest),
        cmocka_unit_test(a_thread_is_busy_from_60_percent_until_it_sleeps),
        cmocka_unit_test(only_the_cpus_that_busy_threads_must_share_are_crowded),
        cmocka_unit_test(crowding_is_never_missed_and_is_exact_for_masks_that_nest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
