/* Ranks with a million live objects each, in simulated time, at a period of one second. */
#include "pmix-hook/gc/pace.h"
#include "tests/unit/clock_check.h"

#define LIVE 1000000
#define PAUSE_NS (100 * MSEC)

struct rank {
    struct pace pace;
    int64_t bytes_an_object, buffers, peak;
    int youngs, forced;
};

static void collect(struct rank *rank, bool is_ours, int64_t now_ns)
{
    pace_note_full(&rank->pace, is_ours, rank->pace.grown, LIVE, rank->peak, now_ns,
                   now_ns + PAUSE_NS);
}

static struct rank start(int64_t bytes_an_object)
{
    struct rank rank = {.bytes_an_object = bytes_an_object, .peak = 100LL * LIVE};

    pace_begin(&rank.pace, (int[]){699, 10, 10}, rank.peak, 0);
    collect(&rank, false, -PAUSE_NS);
    return rank;
}

/* Makes that many objects of garbage in the period before that one's window. */
static bool pass(struct rank *rank, int64_t period, int objects, int64_t delay_ns)
{
    for (int made = 0; made < objects; made += 700) {
        bool is_middle = ++rank->youngs % 12 == 0;
        pace_note_young(&rank->pace, is_middle, 0);
        int64_t memory = 100LL * LIVE + rank->buffers + rank->pace.grown * rank->bytes_an_object;
        rank->peak = memory > rank->peak ? memory : rank->peak;
        if (is_middle && !pace_can_wait(&rank->pace, rank->peak)) {
            rank->forced++;
            collect(rank, false, (period - 1) * SEC + SEC * made / objects);
        }
    }
    bool collects = pace_decide(&rank->pace, period, SEC, delay_ns, period * SEC + delay_ns);
    if (collects)
        collect(rank, true, period * SEC + delay_ns);
    return collects;
}

TEST(the_intervals_of_384_ranks_are_powers_of_two_and_nest)
{
    static struct rank ranks[384];
    unsigned short seed[3] = {1};
    int rates[384], pauses = 0;

    for (int i = 0; i < 384; i++) {
        ranks[i] = start(10);
        rates[i] = (int)uniform(seed, 15000, 180000);
    }
    for (int64_t period = 1; period <= 256; period++) {
        bool any = false;
        for (int i = 0; i < 384; i++) {
            if (!pass(&ranks[i], period, rates[i], 0) || period <= 128)
                continue;
            any = true;
            assert_int_equal(period % ranks[i].pace.interval, 0);
            assert_int_equal(ranks[i].forced, 0);
        }
        pauses += any;
    }
    assert_int_equal(pauses, 128 / 4);
}

TEST(a_rate_that_wavers_between_two_intervals_keeps_to_the_shorter_ones_periods)
{
    struct rank rank = start(10);
    unsigned short seed[3] = {1};

    for (int64_t period = 1; period <= 4096; period++)
        if (pass(&rank, period, (int)uniform(seed, 100000, 124000), 0))
            assert_int_equal(period % 4, 0);
    assert_int_equal(rank.forced, 0);
}

/* Near the edge of an interval, it could as well last for twice as long from any turn. */
TEST(every_rate_and_every_start_come_to_the_periods_that_most_ranks_share)
{
    for (int rate = 50000; rate <= 500000; rate += 2000) {
        for (int64_t first = 1; first <= 8; first++) {
            struct rank rank = start(10);
            collect(&rank, false, (first - 1) * SEC);
            for (int64_t period = first; period < 64; period++)
                pass(&rank, period, rate, 0);
            assert_true(pass(&rank, 64, rate, 0));
        }
    }
}

TEST(memory_stays_bounded_whatever_the_garbage_holds)
{
    for (int64_t bytes = 10; bytes <= 100000; bytes *= 10) {
        struct rank rank = start(bytes);
        for (int64_t period = 1; period <= 300; period++)
            pass(&rank, period, period < 200 ? 60000 : 900000, 0);
        assert_in_range(rank.peak, 0, (100LL * LIVE + LIVE / 4 * bytes) * 13 / 10);
    }
}

TEST(no_collection_makes_garbage_count_as_the_programs_own_memory)
{
    for (int rate = 15000; rate <= 400000; rate += 1000) {
        struct rank rank = start(10000);
        for (int64_t period = 1; period <= 100; period++)
            pass(&rank, period, rate, 0);
        assert_in_range(rank.pace.own_peak, 0, 100LL * LIVE + LIVE / 4 * 10000LL);
    }
}

/* The forecast can be off by one look, which matters when a window opens just at the limit. */
TEST(a_limit_on_memory_is_foreseen_so_that_hardly_a_rank_collects_alone)
{
    int ranks = 0, forced = 0;

    for (int64_t bytes = 20; bytes <= 20000; bytes += bytes / 4) {
        for (int rate = 15000; rate <= 60000; rate += 2500, ranks++) {
            struct rank rank = start(bytes);
            for (int64_t period = 1; period <= 100; period++)
                pass(&rank, period, rate, 0);
            forced += rank.forced;
        }
    }
    assert_in_range(forced, 0, ranks / 50);
}

TEST(a_limit_that_memory_has_shown_is_planned_for)
{
    struct rank rank = start(1000);

    pass(&rank, 1, 400000, 0);
    for (int64_t period = 2; period <= 300; period++)
        pass(&rank, period, 50000, 0);
    assert_int_equal(rank.forced, 1);
    assert_int_equal(rank.pace.interval, 4);
}

static int64_t interval_after_loading(int64_t first, int64_t last, int64_t bytes_a_period)
{
    struct rank rank = start(10);

    for (int64_t period = 1; period <= 128; period++) {
        rank.buffers += first <= period && period <= last ? bytes_a_period : 0;
        pass(&rank, period, 50000, 0);
    }
    return rank.pace.interval;
}

TEST(one_large_allocation_is_no_trend)
{
    for (int64_t period = 1; period <= 40; period++)
        assert_int_equal(interval_after_loading(period, period, 10LL * LIVE), 16);
}

/* Python would collect every five periods. */
TEST(buffers_that_are_taken_for_garbage_leave_about_pythons_own_interval)
{
    for (int64_t last = 1; last <= 40; last++)
        assert_in_range(interval_after_loading(1, last, 20LL * LIVE), 4, 16);
}

TEST(a_heap_that_was_built_while_collections_waited_is_the_programs_own)
{
    struct pace pace;
    int64_t objects = 10000;

    pace_begin(&pace, (int[]){699, 10, 10}, 100 * objects, 0);
    for (int young = 1; objects < 4 * LIVE || pace.grown; young++) {
        objects += 700;
        pace_note_young(&pace, young % 12 == 0, 0);
        if (young % 12 == 0 && !pace_can_wait(&pace, 100 * objects))
            pace_note_full(&pace, false, 0, objects, 100 * objects, 0, 0);
    }
    assert_near(pace.own_peak, 100 * objects, objects);
}

/* Each waits for the one before it, and so comes late by the pauses that were made up to there. */
TEST(a_chain_of_ranks_makes_two_pauses_in_a_turn)
{
    static struct rank ranks[100];
    int most = 0;

    for (int i = 0; i < 100; i++)
        ranks[i] = start(10);
    for (int64_t period = 1; period <= 64; period++) {
        int pauses = 0;
        for (int i = 0; i < 100; i++)
            pauses += pass(&ranks[i], period, 100000, pauses * PAUSE_NS);
        most = pauses > most ? pauses : most;
    }
    assert_int_equal(most, 2);
}

TEST(a_rank_whose_calls_are_always_long_still_takes_its_turn)
{
    struct rank rank = start(10);
    int collections = 0;

    for (int64_t period = 1; period <= 64; period++) {
        collections += pass(&rank, period, 100000, 400 * MSEC);
        pace_note_delay(&rank.pace, period, SEC, 450 * MSEC);
    }
    assert_int_equal(collections, 8);
    assert_int_equal(rank.forced, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_intervals_of_384_ranks_are_powers_of_two_and_nest),
        cmocka_unit_test(
            a_rate_that_wavers_between_two_intervals_keeps_to_the_shorter_ones_periods),
        cmocka_unit_test(every_rate_and_every_start_come_to_the_periods_that_most_ranks_share),
        cmocka_unit_test(memory_stays_bounded_whatever_the_garbage_holds),
        cmocka_unit_test(no_collection_makes_garbage_count_as_the_programs_own_memory),
        cmocka_unit_test(a_limit_on_memory_is_foreseen_so_that_hardly_a_rank_collects_alone),
        cmocka_unit_test(a_limit_that_memory_has_shown_is_planned_for),
        cmocka_unit_test(one_large_allocation_is_no_trend),
        cmocka_unit_test(buffers_that_are_taken_for_garbage_leave_about_pythons_own_interval),
        cmocka_unit_test(a_heap_that_was_built_while_collections_waited_is_the_programs_own),
        cmocka_unit_test(a_chain_of_ranks_makes_two_pauses_in_a_turn),
        cmocka_unit_test(a_rank_whose_calls_are_always_long_still_takes_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
