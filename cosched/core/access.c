#include "cosched/core/access.h"

#include "cosched/core/list.h"

#include <errno.h>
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

/* A name that the name service fails to look up counts as `in_doubt`. */
static bool lists_any(const char *list, bool of_groups, const uint32_t *ids, size_t count,
                      bool in_doubt)
{
    char name[LIST_ITEM_SIZE];
    int64_t id;

    if (list_has_all(list))
        return true;
    while (list_next(&list, name)) {
        errno = 0;
        bool known = resolve(name, of_groups, &id);
        if (!known && in_doubt && errno && errno != ENOENT && errno != ESRCH)
            return true;
        for (size_t i = 0; known && i < count; i++)
            if (ids[i] == id)
                return true;
    }
    return false;
}

bool access_allowed(const struct policy_class *class, const struct identity *who,
                    struct problem *problem)
{
    char *const *lists = class->lists;
    bool denied = lists_any(lists[DENY_USERS], false, &who->uid, 1, true) ||
                  lists_any(lists[DENY_GROUPS], true, who->groups, who->group_count, true);

    if (!denied && ((!lists[ALLOW_USERS] && !lists[ALLOW_GROUPS]) ||
                    lists_any(lists[ALLOW_USERS], false, &who->uid, 1, false) ||
                    lists_any(lists[ALLOW_GROUPS], true, who->groups, who->group_count, false)))
        return true;

    const struct passwd *user = getpwuid(who->uid);
    return problem_set(problem,
                       "user %s (uid %u) is not allowed to use class %s (ask the administrator "
                       "about its %s)",
                       user ? user->pw_name : "unknown", who->uid, class->class.name,
                       denied ? "DenyUsers and DenyGroups" : "AllowUsers and AllowGroups");
}

bool access_names_exist(const struct policy_class *class, struct problem *problem)
{
    char name[LIST_ITEM_SIZE];
    int64_t id;

    for (int which = ALLOW_USERS; which <= DENY_GROUPS; which++)
        for (const char *list = class->lists[which]; list_next(&list, name);)
            if (strcasecmp(name, "ALL") != 0 && !resolve(name, which >= ALLOW_GROUPS, &id))
                return problem_set(problem, "%s: there is no %s '%s' here", class->place,
                                   which >= ALLOW_GROUPS ? "group" : "user", name);
    return true;
}

/* Slurm takes a partition's name as it is, and the others in any case. */
static bool names(const struct policy_class *class, enum list which, const char *name)
{
    bool is_exact = which == ALLOW_PARTITIONS || which == DENY_PARTITIONS;

    return list_has_all(class->lists[which]) ||
           (is_exact ? list_has : list_has_any_case)(class->lists[which], name);
}

static bool check_term(const struct policy_class *class, enum list allow, const char *term,
                       const char *name, struct problem *problem)
{
    bool denied = names(class, allow + 1, name);

    if (!denied && (!class->lists[allow] || names(class, allow, name)))
        return true;
    return problem_set(problem, "class %s is not open to %s %s%s%s (see its %s)", class->class.name,
                       *name ? "the" : "jobs with no", term, *name ? " " : "", name,
                       key_of_list(allow + denied));
}

bool access_job_allowed(const struct policy_class *class, const char *account,
                        const char *partition, const char *qos, struct problem *problem)
{
    return check_term(class, ALLOW_ACCOUNTS, "account", account, problem) &&
           check_term(class, ALLOW_PARTITIONS, "partition", partition, problem) &&
           check_term(class, ALLOW_QOS, "QOS", qos, problem);
}
