#include "cosched/core/quantity.h"
#include "tests/unit/clock_check.h"

#define REFUSED INT64_MIN

static int64_t duration(const char *text, int64_t bare_unit_ns)
{
    int64_t ns;
    return duration_parse(text, bare_unit_ns, &ns) ? ns : REFUSED;
}

static int64_t percent(const char *text)
{
    int64_t hundredths;
    return percent_parse(text, &hundredths) ? hundredths : REFUSED;
}

static int64_t integer(const char *text)
{
    int64_t value;
    return integer_parse(text, -20, 19, &value) ? value : REFUSED;
}

TEST(half_a_second_has_many_spellings)
{
    const char *const texts[] = {"500ms",           "0.5s",        ".5s",     "0.5",
                                 "500 MS",          "0.5sec",      "500msec", "500000us",
                                 "500000µs",        "500000000ns", "0500.ms", "0.50000000000000s",
                                 "0000000000500ms", NULL};

    for (size_t i = 0; texts[i]; i++)
        assert_int_equal(duration(texts[i], SEC), 500 * MSEC);
    assert_int_equal(duration("60000000000ns", 0), 60 * SEC);
}

TEST(a_duration_is_exact_or_refused)
{
    const char *const texts[] = {"",
                                 ".",
                                 "s",
                                 ".s",
                                 "-1s",
                                 "1.2.3s",
                                 "1..s",
                                 "0,5s",
                                 "1e3ms",
                                 "0x10s",
                                 "1m",
                                 "1sx",
                                 "1.5ns",
                                 "0.0000000001s",
                                 "9223372037s",
                                 "18446744073709551617ns",
                                 NULL};

    for (size_t i = 0; texts[i]; i++)
        assert_int_equal(duration(texts[i], SEC), REFUSED);
    assert_int_equal(duration("1", 0), REFUSED);
}

TEST(a_percentage_has_two_decimals_and_perhaps_a_sign)
{
    const char *const refused[] = {"", "%", "-5", "90%%", "%90", "92,5", "90.125", "90s", NULL};

    assert_int_equal(percent("90"), 9000);
    assert_int_equal(percent("90%"), 9000);
    assert_int_equal(percent("92.5 %"), 9250);
    assert_int_equal(percent("1.010"), 101);
    for (size_t i = 0; refused[i]; i++)
        assert_int_equal(percent(refused[i]), REFUSED);
}

TEST(an_integer_is_decimal_and_in_range)
{
    const char *const refused[] = {
        "", "-", "20", "-21", " 1", "1 ", "1.0", "0x1", "--1", "18446744073709551617", NULL};

    assert_int_equal(integer("-20"), -20);
    assert_int_equal(integer("+19"), 19);
    assert_int_equal(integer("010"), 10);
    for (size_t i = 0; refused[i]; i++)
        assert_int_equal(integer(refused[i]), REFUSED);
}

TEST(a_duration_is_shown_in_the_largest_unit_that_fits)
{
    const struct {
        int64_t ns;
        const char *text;
    } cases[] = {{0, "0s"},
                 {999, "999ns"},
                 {USEC, "1us"},
                 {-300 * MSEC, "-300ms"},
                 {1860 * MSEC, "1.86s"},
                 {10 * SEC, "10s"},
                 {INT64_MIN, "-9223372036.854s"}};

    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        struct duration_text shown = duration_format(cases[i].ns);
        assert_string_equal(shown.text, cases[i].text);
    }
}

TEST(what_is_shown_reads_back_to_a_thousandth)
{
    unsigned short seed[3] = {1};

    for (int i = 0; i < 20000; i++) {
        int64_t ns = (int64_t)uniform(seed, 0, (double)(INT64_C(1) << i % 56));
        assert_in_range(duration(duration_format(ns).text, 0), ns - ns / 1000, ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_a_second_has_many_spellings),
        cmocka_unit_test(a_duration_is_exact_or_refused),
        cmocka_unit_test(a_percentage_has_two_decimals_and_perhaps_a_sign),
        cmocka_unit_test(an_integer_is_decimal_and_in_range),
        cmocka_unit_test(a_duration_is_shown_in_the_largest_unit_that_fits),
        cmocka_unit_test(what_is_shown_reads_back_to_a_thousandth),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
