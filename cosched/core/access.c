#include "cosched/core/access.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#define NAME_SIZE 256

/* Copies the next name of a list, which may be NULL, and passes it. */
static bool next_name(const char **list, char name[NAME_SIZE])
{
    if (!*list || !**list)
        return false;
    size_t length = strcspn(*list, ",");
    snprintf(name, NAME_SIZE, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    return true;
}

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
    char name[NAME_SIZE];
    int64_t id;

    while (next_name(&list, name))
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
    char name[NAME_SIZE];
    int64_t id;

    for (const char *list = class->allow_users; next_name(&list, name);)
        if (!resolve(name, false, &id))
            return problem_set(problem, "%s: there is no user '%s' here", class->place, name);
    for (const char *list = class->allow_groups; next_name(&list, name);)
        if (!resolve(name, true, &id))
            return problem_set(problem, "%s: there is no group '%s' here", class->place, name);
    return true;
}
