#include "cosched/core/class.h"
#include "tests/unit/clock_check.h"

static struct level level(const char *text)
{
    struct level parsed = {0};

    assert_true(level_parse(text, &parsed));
    return parsed;
}

static void assert_level(struct level actual, const char *expected)
{
    struct level_text shown = level_format(actual);
    assert_string_equal(shown.text, expected);
}

TEST(levels_read_back_and_rank_in_order)
{
    const char *const rising[] = {"idle",   "nice:19", "nice:0",  "nice:-20", "rr:1",
                                  "fifo:2", "rr:39",   "fifo:40", NULL};

    for (size_t i = 0; rising[i]; i++) {
        assert_level(level(rising[i]), rising[i]);
        assert_int_equal(level_is_realtime(level(rising[i])), i >= 4);
        if (i)
            assert_true(level_rank(level(rising[i])) > level_rank(level(rising[i - 1])));
    }
    assert_true(level_equal(level("FIFO:07"), level("fifo:7")));
    assert_false(level_equal(level("rr:7"), level("fifo:7")));
    assert_int_equal(level_rank(level("rr:7")), level_rank(level("fifo:7")));
}

TEST(other_levels_are_refused)
{
    const char *const texts[] = {"",        ":",      "own",   "fifo",     "fifo:",   "fifo:0",
                                 "fifo:41", "rr:-1",  "rr:41", "nice",     "nice:20", "nice:-21",
                                 "idle:",   "idle:0", "fif:1", "fifo:1:2", "10",      NULL};
    struct level parsed;

    for (size_t i = 0; texts[i]; i++)
        assert_false(level_parse(texts[i], &parsed));
}

TEST(a_helper_stands_one_rung_above_only_at_a_real_time_level)
{
    struct job_class class = {.favored = level("fifo:10"), .unfavored = level("nice:19")};

    assert_level(class_level(&class, STANDING_FAVORED, ROLE_BUSY), "fifo:10");
    assert_level(class_level(&class, STANDING_FAVORED, ROLE_HELPER), "fifo:11");
    for (enum role role = ROLE_HELPER; role <= ROLE_BUSY; role++) {
        assert_level(class_level(&class, STANDING_WINDOW, role), "nice:19");
        assert_level(class_level(&class, STANDING_OUT, role), "own");
    }
    class.unfavored = level("rr:1");
    assert_level(class_level(&class, STANDING_WINDOW, ROLE_HELPER), "rr:2");
}

TEST(the_ladder_rises_from_the_job_to_below_the_interrupt_threads)
{
    struct job_class class = {.favored = {LEVEL_FIFO, LEVEL_MAX_PRIORITY}};
    const int rungs[] = {LEVEL_MAX_PRIORITY,
                         class_level(&class, STANDING_FAVORED, ROLE_HELPER).value,
                         RUNG_PROTECTED,
                         RUNG_CLERK,
                         RUNG_DAEMON,
                         RUNG_GUARD,
                         50};

    for (size_t i = 1; i < sizeof(rungs) / sizeof(*rungs); i++)
        assert_true(rungs[i - 1] < rungs[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(levels_read_back_and_rank_in_order),
        cmocka_unit_test(other_levels_are_refused),
        cmocka_unit_test(a_helper_stands_one_rung_above_only_at_a_real_time_level),
        cmocka_unit_test(the_ladder_rises_from_the_job_to_below_the_interrupt_threads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
