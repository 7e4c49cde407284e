/* Of the machine's accounts this needs only root, as user and group 0. */
#include "cosched/core/access.h"
#include "tests/unit/clock_check.h"

static struct problem problem;

static bool allowed(char *users, char *groups, uint32_t uid, uint32_t gid)
{
    struct policy_class class = {.class.name = "fast",
                                 .lists = {[ALLOW_USERS] = users, [ALLOW_GROUPS] = groups}};
    return access_allowed(&class, &(struct identity){uid, (uint32_t[]){777, gid}, 2}, &problem);
}

static bool exist(char *users, char *groups)
{
    struct policy_class class = {.place = "file:3",
                                 .lists = {[ALLOW_USERS] = users, [ALLOW_GROUPS] = groups}};
    return access_names_exist(&class, &problem);
}

TEST(a_class_with_no_list_is_open_to_all)
{
    assert_true(allowed(NULL, NULL, 1042, 100));
}

TEST(a_name_or_an_id_in_either_list_admits)
{
    assert_true(allowed("no-such-user,root", NULL, 0, 100));
    assert_true(allowed("7,1042", "7", 1042, 100));
    assert_true(allowed("7", "no-such-group,root", 1042, 0));
    assert_true(allowed(NULL, "777", 1042, 100));
    assert_true(allowed("4294967294", NULL, UINT32_MAX - 1, 100));
}

TEST(anyone_else_is_refused_by_name_even_root)
{
    assert_false(allowed("1042", NULL, 0, 0));
    assert_mentions(problem.text, "user root (uid 0) is not allowed to use class fast");
    assert_false(allowed("104,10420", "10,1000", 1042, 100));
    assert_false(allowed("100", "1042", 1042, 100));
}

TEST(an_unknown_name_or_an_overflow_does_not_stand_for_id_0)
{
    assert_false(allowed("no-such-user,4294967296,0x0,roo", "no-such-group,4294967296", 0, 0));
}

TEST(all_means_all_and_deny_outranks_allow)
{
    struct policy_class class = {.lists = {[ALLOW_USERS] = "All",
                                           [DENY_USERS] = "no-such-user,7",
                                           [DENY_GROUPS] = "root",
                                           [ALLOW_ACCOUNTS] = "ALL",
                                           [DENY_ACCOUNTS] = "art",
                                           [DENY_PARTITIONS] = "debug",
                                           [ALLOW_QOS] = "high,low",
                                           [DENY_QOS] = "low"}};

    assert_true(access_allowed(&class, &(struct identity){8, (uint32_t[]){100}, 1}, &problem));
    assert_false(access_allowed(&class, &(struct identity){7, (uint32_t[]){100}, 1}, &problem));
    assert_false(access_allowed(&class, &(struct identity){8, (uint32_t[]){100, 0}, 2}, &problem));
    assert_mentions(problem.text, "DenyGroups");
    assert_true(access_job_allowed(&class, "", "Debug", "High", &problem));
    assert_false(access_job_allowed(&class, "Art", "big", "high", &problem));
    assert_mentions(problem.text, "the account Art (see its DenyAccounts)");
    assert_false(access_job_allowed(&class, "math", "debug", "high", &problem));
    assert_false(access_job_allowed(&class, "math", "big", "low", &problem));
    assert_false(access_job_allowed(&class, "math", "big", "other", &problem));
    assert_mentions(problem.text, "the QOS other (see its AllowQos)");
}

TEST(an_unknown_name_is_reported_with_its_place)
{
    assert_true(exist("root,123456", "root,123456"));
    assert_false(exist("root,no-such-user", NULL));
    assert_mentions(problem.text, "file:3: there is no user 'no-such-user'");
    assert_false(exist("root", "no-such-group"));
    assert_mentions(problem.text, "no group 'no-such-group'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_class_with_no_list_is_open_to_all),
        cmocka_unit_test(all_means_all_and_deny_outranks_allow),
        cmocka_unit_test(a_name_or_an_id_in_either_list_admits),
        cmocka_unit_test(anyone_else_is_refused_by_name_even_root),
        cmocka_unit_test(an_unknown_name_or_an_overflow_does_not_stand_for_id_0),
        cmocka_unit_test(an_unknown_name_is_reported_with_its_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
