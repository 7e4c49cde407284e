/* A trial's blocks, and what it concludes from modelled programs. Chance is seeded. */
#include "cosched/core/meter.h"
#include "pmix-hook/lib/pattern.h"
#include "tests/unit/clock_check.h"

#include <math.h>

#define ORIGIN (1798000000 * SEC)

static unsigned short seed[3] = {1, 2, 3};

/* Each of its steps computes for the grain, and then makes a burst of collectives. */
struct program {
    int64_t grain_ns;
    int burst, spread; /* the number of those, and by how much it varies */
    int64_t collective_ns;
    double gain;      /* that the class has, with its stalls */
    int64_t stall_ns; /* at the end of each second under the class */
    double (*pace)(double done);
};

struct run {
    struct program program;
    struct meter meter;
    struct pattern pattern;
    struct trial_pairs pairs;
    struct repetition last;
    int64_t now_ns;
};

static void work(struct run *run, double ns)
{
    const struct program *program = &run->program;
    double favored_speed = program->gain * SEC / (double)(SEC - program->stall_ns);

    while (ns > 0.5) {
        bool has_class = blocks_at(&run->meter.blocks, run->now_ns).has_class;
        int64_t left_ns = SEC - run->now_ns % SEC - (has_class ? program->stall_ns : 0);
        double speed = has_class ? favored_speed : 1;
        int64_t spent_ns = left_ns > 0 ? ns_least(left_ns, (int64_t)ceil(ns / speed)) : 0;
        run->now_ns += left_ns > 0 ? spent_ns : left_ns + program->stall_ns;
        ns -= (double)spent_ns * speed;
    }
}

static void meet(struct run *run)
{
    int64_t units = pattern_hear(&run->pattern, run->now_ns);

    if (!units)
        return;
    run->last = (struct repetition){run->last.end_ns, run->now_ns, run->last.end_count,
                                    run->last.end_count + (double)units};
    if (run->pattern.is_new)
        trial_doubt_last(&run->pairs);
    if (!run->last.start_ns || run->pattern.is_new)
        meter_start_over(&run->meter, run->now_ns);
    else if (run->now_ns >= meter_next_mark(&run->meter))
        meter_hear(&run->meter, run->last, &run->pairs);
}

static struct trial_result try(struct program program, int64_t length_ns)
{
    int64_t start_ns = ORIGIN + (int64_t)uniform(seed, 0, 1e6) * SEC / 7;
    struct run run = {program, {.blocks = blocks_make(SEC, start_ns)}, .now_ns = start_ns};

    while (run.now_ns < start_ns + length_ns) {
        double done = (double)(run.now_ns - start_ns) / (double)length_ns;
        work(&run, (double)program.grain_ns * uniform(seed, 0.97, 1.03) /
                       (program.pace ? program.pace(done) : 1));
        for (int i = program.burst + (int)uniform(seed, 0, program.spread); i > 0; i--) {
            work(&run, (double)program.collective_ns);
            meet(&run);
        }
    }
    trial_end(&run.pairs);
    return trial_judge(&run.pairs, &run.meter.blocks);
}

/* Nine in ten have a result, whose interval holds the truth as often, and whose mean is right. */
static void assert_truthful(struct program program, int64_t length_ns, double tolerance)
{
    int told = 0, held = 0, trials = 60;
    double sum = 0;

    for (int i = 0; i < trials; i++) {
        struct trial_result got = try(program, length_ns);
        told += got.is_told;
        held += got.is_told && got.low <= program.gain && program.gain <= got.high;
        sum += got.value;
    }
    if (told * 10 < trials * 9 || held * 20 < told * 17 ||
        fabs(sum / told - program.gain) > tolerance)
        fail_msg("%d collectives after %s, gain %g: %d of %d told, %d held, mean %g", program.burst,
                 duration_format(program.grain_ns).text, program.gain, told, trials, held,
                 sum / told);
}

static double slowing(double done)
{
    return 1 / (1 + done);
}

static double in_phases(double done)
{
    return (int)(3 * done) == 1 ? 0.33 : 1;
}

TEST(blocks_follow_each_other_and_lengthen_and_each_pair_has_one_of_each_kind)
{
    struct blocks blocks = blocks_make(SEC, ORIGIN - 300 * MSEC);
    struct block block = blocks_at(&blocks, ORIGIN - 30 * SEC);
    int64_t class_ns = block.class_before_ns;
    int firsts = 0;

    for (int i = 0; i < 4000; i++) {
        struct block next = blocks_at(&blocks, block.end_ns);
        class_ns += block.has_class ? block.end_ns - block.start_ns : 0;
        assert_int_equal(next.start_ns, block.end_ns);
        assert_int_equal(next.class_before_ns, class_ns);
        assert_int_equal(next.pair, block.pair + block.ends_pair);
        assert_true(block.ends_pair || (next.has_class != block.has_class &&
                                        next.to_ns - next.from_ns == block.to_ns - block.from_ns));
        assert_true(next.from_ns >= next.start_ns && next.to_ns <= next.end_ns);
        firsts += block.has_class && !block.ends_pair;
        block = next;
    }
    assert_int_equal(firsts, 1000);
    assert_int_equal(blocks_at(&blocks, ORIGIN).start_ns, ORIGIN);
    for (int64_t at_ns = 10 * SEC; at_ns < 100000 * SEC; at_ns *= 10) {
        block = blocks_at(&blocks, ORIGIN + at_ns);
        assert_near(block.to_ns - block.from_ns, (int64_t)sqrt((double)at_ns / 6 * SEC), SEC);
    }
}

TEST(the_gain_is_found_at_every_grain)
{
    for (int64_t grain_ns = 4 * MSEC; grain_ns <= 3 * SEC; grain_ns *= 3)
        for (int i = 0; i < 3; i++)
            assert_truthful((struct program){grain_ns, 1, .gain = (double[]){0.9, 1, 1.2}[i]},
                            ns_most(30 * SEC, 30 * grain_ns), 0.01);
}

TEST(the_gain_is_found_where_collectives_come_in_bursts)
{
    static const int64_t grains_ms[] = {50, 250, 490, 1000, 1500, 3000};

    for (size_t i = 0; i < sizeof(grains_ms) / sizeof(*grains_ms); i++)
        for (int varies = 0; varies < 2; varies++)
            assert_truthful((struct program){grains_ms[i] * MSEC, 100, 3 * varies, 10 * USEC,
                                             .gain = i % 2 ? 1 : 1.1},
                            ns_most(30 * SEC, 30 * grains_ms[i] * MSEC), 0.01);
}

TEST(a_burst_may_take_longer_than_the_computing)
{
    assert_truthful((struct program){300 * MSEC, 200, 0, 3500 * USEC, .gain = 1.1}, 40 * SEC, 0.01);
}

TEST(the_stall_of_a_window_is_not_taken_for_the_programs_pattern)
{
    for (int64_t stall_ns = 60 * MSEC; stall_ns < 600 * MSEC; stall_ns *= 2)
        for (int64_t grain_ns = 4 * MSEC; grain_ns < 200 * MSEC; grain_ns *= 6)
            assert_truthful((struct program){grain_ns, 1, .gain = 1.1, stall_ns}, 30 * SEC, 0.02);
}

TEST(a_class_that_all_but_stops_the_job_is_a_loss)
{
    struct trial_result got =
        try((struct program){10 * MSEC, 1, .gain = 0.1, 900 * MSEC}, 60 * SEC);

    assert_true(got.is_told && got.high < 0.5);
}

TEST(the_programs_pace_may_drift_or_jump)
{
    assert_truthful((struct program){5 * MSEC, 1, .gain = 1.1, .pace = slowing}, 40 * SEC, 0.01);
    assert_truthful((struct program){5 * MSEC, 1, .gain = 1, .pace = in_phases}, 30 * SEC, 0.01);
}

TEST(a_run_that_is_too_short_for_its_grain_claims_nothing_and_says_how_long_would_do)
{
    for (int64_t grain_ns = 10 * MSEC; grain_ns <= 10 * SEC; grain_ns *= 10) {
        struct program program = {grain_ns, 1, .gain = 1.2};
        struct trial_result got = try(program, ns_most(10 * SEC, 8 * grain_ns));
        assert_false(got.is_told);
        assert_true(try(program, got.needed_ns).is_told);
    }
}

TEST(that_advice_is_the_same_whenever_the_run_began)
{
    for (int second = 0; second < 50; second++) {
        struct blocks blocks = blocks_make(SEC, ORIGIN + second * SEC);
        assert_int_equal(trial_judge(&(struct trial_pairs){0}, &blocks).needed_ns, 38 * SEC);
    }
}

static struct trial_result judge(int count, float (*plain_rate)(int), float class_rate)
{
    struct blocks blocks = blocks_make(SEC, ORIGIN);
    struct trial_pairs pairs = {0};

    for (int i = 0; i < count; i++)
        trial_add_pair(
            &pairs, (struct trial_pair){i, i % 2, .class_rate = class_rate, plain_rate(i), 1, 0});
    trial_end(&pairs);
    assert_in_range(pairs.sketch_count, ns_least(count, TRIAL_SKETCHED / 2), TRIAL_SKETCHED);
    assert_true(pairs.sketch[pairs.sketch_count - 1].number >= count * 9 / 10 - 1);
    return trial_judge(&pairs, &blocks);
}

static float steady(int pair)
{
    (void)pair;
    return 1000;
}

static float now_and_then_halved(int pair)
{
    return pair % 5 == 2 ? 600 : 1000;
}

static float wavering(int pair)
{
    return pair / 2 % 2 ? 990 : 1010;
}

TEST(a_very_steady_run_claims_nothing_from_half_a_millisecond_in_each_block)
{
    assert_true(judge(300, steady, 1000.5F).low < 1);
    assert_true(judge(300, steady, 1001.5F).low > 1);
}

TEST(a_rare_long_stall_weighs_as_it_does_in_a_whole_run)
{
    assert_near((int64_t)(1000 * judge(300, now_and_then_halved, 920).value), 1000, 6);
}

/* Each pair leads by 0.005 or lags by as much, so the interval's width tells the t that was used.
 */
TEST(the_interval_has_students_t_for_its_pairs)
{
    static const double published[][2] = {{6, 2.447}, {10, 2.228}, {14, 2.145}, {98, 1.984}};

    for (size_t i = 0; i < sizeof(published) / sizeof(*published); i++) {
        struct trial_result got = judge((int)published[i][0] + 2, wavering, 1000);
        double margin = (got.high - got.low) / 4 - 0.0005;
        assert_true(fabs(margin * sqrt(published[i][0]) / 0.005 - published[i][1]) < 0.02);
    }
}

TEST(a_policy_picks_its_share_of_the_jobs)
{
    int picked[3] = {0};

    for (uint32_t job = 1; job <= 10000; job++)
        for (int i = 0; i < 3; i++)
            picked[i] += trial_picks(job, (int[]){0, 500, 10000}[i]);
    assert_int_equal(picked[0], 0);
    assert_near(picked[1], 500, 70);
    assert_int_equal(picked[2], 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_follow_each_other_and_lengthen_and_each_pair_has_one_of_each_kind),
        cmocka_unit_test(the_gain_is_found_at_every_grain),
        cmocka_unit_test(the_gain_is_found_where_collectives_come_in_bursts),
        cmocka_unit_test(a_burst_may_take_longer_than_the_computing),
        cmocka_unit_test(the_stall_of_a_window_is_not_taken_for_the_programs_pattern),
        cmocka_unit_test(a_class_that_all_but_stops_the_job_is_a_loss),
        cmocka_unit_test(the_programs_pace_may_drift_or_jump),
        cmocka_unit_test(
            a_run_that_is_too_short_for_its_grain_claims_nothing_and_says_how_long_would_do),
        cmocka_unit_test(that_advice_is_the_same_whenever_the_run_began),
        cmocka_unit_test(a_very_steady_run_claims_nothing_from_half_a_millisecond_in_each_block),
        cmocka_unit_test(a_rare_long_stall_weighs_as_it_does_in_a_whole_run),
        cmocka_unit_test(the_interval_has_students_t_for_its_pairs),
        cmocka_unit_test(a_policy_picks_its_share_of_the_jobs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
