#include "cosched/core/access.h"

#include "cosched/core/list.h"

#include <grp.h>
#include <pwd.h>
#include <strings.h>

static bool resolve(const char *name, bool is_group, int64_t *id)
{
    if (integer_parse(name, 0, UINT32_MAX, id))
        return true;
    if (is_group) {
        const struct group *group = getgrnam(name);
        *id = group ? group->gr_gid : 0;
        return group;
    }
    const struct passwd *user = getpwnam(name);
    *id = user ? user->pw_uid : 0;
    return user;
}

static bool lists_any(const char *list, bool of_groups, const uint32_t *ids, size_t count)
{
    char name[LIST_ITEM_SIZE];
    int64_t id;

    while (list_next(&list, name))
        if (resolve(name, of_groups, &id))
            for (size_t i = 0; i < count; i++)
                if (ids[i] == id)
                    return true;
    return false;
}

bool access_allowed(const struct policy_class *class, const struct identity *who,
                    struct problem *problem)
{
    if ((!class->allow_users && !class->allow_groups) ||
        lists_any(class->allow_users, false, &who->uid, 1) ||
        lists_any(class->allow_groups, true, who->groups, who->group_count))
        return true;

    const struct passwd *user = getpwuid(who->uid);
    return problem_set(problem,
                       "user %s (uid %u) is not allowed to use class %s (ask the administrator "
                       "about its AllowUsers and AllowGroups)",
                       user ? user->pw_name : "unknown", who->uid, class->class.name);
}

bool access_names_exist(const struct policy_class *class, struct problem *problem)
{
    char name[LIST_ITEM_SIZE];
    int64_t id;

    for (const char *list = class->allow_users; list_next(&list, name);)
        if (!resolve(name, false, &id))
            return problem_set(problem, "%s: there is no user '%s' here", class->place, name);
    for (const char *list = class->allow_groups; list_next(&list, name);)
        if (!resolve(name, true, &id))
            return problem_set(problem, "%s: there is no group '%s' here", class->place, name);
    return true;
}

bool access_job_allowed(const struct policy_class *class, const char *account,
                        const char *partition, struct problem *problem)
{
    char name[LIST_ITEM_SIZE];
    bool listed = !class->allow_accounts;

    /* Slurm takes an account's name in any case, and a partition's as it is. */
    for (const char *list = class->allow_accounts; list_next(&list, name);)
        listed |= *account && !strcasecmp(name, account);
    if (!listed)
        return problem_set(problem, "class %s is not open to %s%s (see its AllowAccounts)",
                           class->class.name, *account ? "the account " : "jobs with no account",
                           account);
    return !class->allow_partitions || list_has(class->allow_partitions, partition) ||
           problem_set(problem,
                       "class %s is not open to the partition %s (see its AllowPartitions)",
                       class->class.name, partition);
}
