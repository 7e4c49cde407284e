#include "cosched/core/option.h"
#include "tests/unit/clock_check.h"

static struct option_value accepted(const char *text)
{
    struct option_value value = {0};
    struct problem problem;

    assert_true(option_parse(text, &value, &problem));
    return value;
}

static void assert_refused(const char *text, const char *words)
{
    struct option_value value = {.class_name = "before"};
    struct problem problem;

    assert_false(option_parse(text, &value, &problem));
    assert_mentions(problem.text, words);
    assert_string_equal(value.class_name, "before");
}

TEST(each_modifier_sets_its_own_flag)
{
    const char *const texts[] = {"a", "a,strict", "a,detached", "a,io=auto"};

    for (int i = 0; i < 4; i++) {
        struct option_value value = accepted(texts[i]);
        assert_int_equal(value.kind, OPTION_CLASS);
        assert_int_equal(value.strict, i == 1);
        assert_int_equal(value.detached, i == 2);
        assert_int_equal(value.io_auto, i == 3);
    }
}

TEST(order_case_and_blanks_do_not_matter)
{
    struct option_value value = accepted(" Class-9.0_a ,\tIO=Auto, STRICT\t,strict");

    assert_string_equal(value.class_name, "Class-9.0_a");
    assert_true(value.strict && value.io_auto && !value.detached);
}

TEST(a_report_folder_keeps_its_case_and_takes_the_jobs_id)
{
    struct option_value value = accepted("a,Report=/My runs/%j-100%%,strict");
    char folder[17];

    assert_true(value.strict);
    assert_true(option_expand_report(value.report, 42, folder, sizeof(folder)));
    assert_string_equal(folder, "/My runs/42-100%");
    assert_false(option_expand_report(value.report, 420, folder, sizeof(folder)));
    assert_refused("a,report=", "needs a folder");
    assert_refused("a,report=%J", "knows only %j");
    assert_refused("a,report=x%", "knows only %j");
}

TEST(off_and_help_stand_alone)
{
    assert_int_equal(accepted("OFF").kind, OPTION_OFF);
    assert_int_equal(accepted("help ").kind, OPTION_HELP);
    assert_int_equal(accepted("office").kind, OPTION_CLASS);
    assert_refused("off,strict", "stands alone");
}

TEST(words_need_no_class)
{
    struct option_value value = accepted("report=runs,strict");
    struct problem problem;

    assert_true(value.kind == OPTION_CLASS && !*value.class_name && value.strict);
    assert_string_equal(value.report, "runs");
    assert_true(accepted("strict").strict && accepted("io=auto").io_auto);
    assert_refused("reprot=runs", "unknown word");

    value = accepted("trial,gc");
    assert_true(value.class_may_be_word && !strcmp(value.class_name, "trial") && !value.trial);
    assert_true(option_take_class_as_word(&value, &problem));
    assert_true(!*value.class_name && value.trial && value.gc);
    assert_true(accepted("trial,trial=no").no_trial);
    assert_true(accepted("profile").class_may_be_word && !accepted("profile").profile);
    assert_true(accepted("watch,profile").profile && accepted("profile=yes").profile);
    assert_false(accepted("io").class_may_be_word || accepted("report").class_may_be_word ||
                 accepted("preload").class_may_be_word);
}

TEST(a_word_takes_yes_and_no)
{
    assert_true(accepted("a,trial=yes").trial && accepted("Trial=YES").trial);
    assert_true(accepted("a,gc=yes").gc && accepted("a,strict=yes").strict);
    assert_false(accepted("a,gc=no").gc || accepted("a,io=no").io_auto);
    assert_false(accepted("a,preload=yes").no_preload);
    assert_refused("a,trial=on", "write trial=yes or trial=no");
    assert_refused("a,io=yes", "write io=auto or io=no");
    assert_refused("a,trial,trial=no", "either");
}

TEST(a_malformed_option_gets_its_remedy)
{
    assert_refused("", "no class given");
    assert_refused(",strict", "no class given");
    assert_refused("-n", "not a class name");
    assert_refused("a b", "not a class name");
    assert_refused("a\nb", "'a?b'");
    assert_refused("a,", OPTION_SYNTAX);
    assert_refused("a,b", OPTION_SYNTAX);
    assert_refused("a,stirct", "did you mean 'strict'?");
    assert_refused("a,io-auto", "did you mean 'io=auto'?");
}

TEST(lengths_are_limited_and_never_cut)
{
    char text[OPTION_MAX_LENGTH + 2] = "";

    memset(text, 'a', CLASS_NAME_SIZE);
    assert_refused(text, "up to 31");
    memset(text + CLASS_NAME_SIZE - 1, ' ', OPTION_MAX_LENGTH - CLASS_NAME_SIZE + 1);
    struct option_value value = accepted(text);
    assert_int_equal(strlen(value.class_name), CLASS_NAME_SIZE - 1);
    text[OPTION_MAX_LENGTH] = ' ';
    assert_refused(text, "longer than 1023");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_modifier_sets_its_own_flag),
        cmocka_unit_test(order_case_and_blanks_do_not_matter),
        cmocka_unit_test(a_report_folder_keeps_its_case_and_takes_the_jobs_id),
        cmocka_unit_test(off_and_help_stand_alone),
        cmocka_unit_test(words_need_no_class),
        cmocka_unit_test(a_word_takes_yes_and_no),
        cmocka_unit_test(a_malformed_option_gets_its_remedy),
        cmocka_unit_test(lengths_are_limited_and_never_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
