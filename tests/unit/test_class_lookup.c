/* Finding the class that a user names, which `cosched check` never does. */
#include "cosched/core/policy.h"
#include "tests/unit/clock_check.h"

static const char text[] = "ClassName=class90\nClassName=Gentle Duty=50";
static struct problem problem;
static struct policy *policy;

static int set_up(void **state)
{
    (void)state;
    policy = policy_parse("file", text, strlen(text), &problem);
    return !policy;
}

static int tear_down(void **state)
{
    (void)state;
    policy_free(policy);
    return 0;
}

TEST(a_class_is_found_in_any_case)
{
    assert_ptr_equal(policy_find(policy, "CLASS90", &problem), &policy->classes[0]);
    assert_ptr_equal(policy_find(policy, "gentle", &problem), &policy->classes[1]);
}

TEST(an_unknown_class_gets_the_nearest_or_the_way_to_the_list)
{
    assert_null(policy_find(policy, "class9", &problem));
    assert_string_equal(problem.text, "unknown class 'class9' (did you mean class90?)");
    assert_null(policy_find(policy, "urgent", &problem));
    assert_mentions(problem.text, "--cosched=help");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_class_is_found_in_any_case, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_unknown_class_gets_the_nearest_or_the_way_to_the_list,
                                        set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
