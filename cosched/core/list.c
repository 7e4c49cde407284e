#include "cosched/core/list.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define KEPT_OF_A_NAME 15

bool list_next(const char **list, char item[LIST_ITEM_SIZE])
{
    if (!*list || !**list)
        return false;

    size_t length = strcspn(*list, ",");
    snprintf(item, LIST_ITEM_SIZE, "%.*s", (int)length, *list);
    *list += length + ((*list)[length] == ',');
    return true;
}

bool list_has(const char *list, const char *item)
{
    for (char each[LIST_ITEM_SIZE]; list_next(&list, each);)
        if (!strcmp(each, item))
            return true;
    return false;
}

bool list_has_any_case(const char *list, const char *item)
{
    for (char each[LIST_ITEM_SIZE]; list_next(&list, each);)
        if (!strcasecmp(each, item))
            return true;
    return false;
}

bool list_has_all(const char *list)
{
    return list_has_any_case(list, "ALL");
}

bool list_has_pattern(const char *list)
{
    for (char each[LIST_ITEM_SIZE]; list_next(&list, each);)
        if (strpbrk(each, "[]*?%;") || strchr("+-!@", *each))
            return true;
    return false;
}

bool list_matches_task(const char *patterns, const char *name)
{
    for (char pattern[LIST_ITEM_SIZE]; list_next(&patterns, pattern);)
        if (fnmatch(pattern, name, 0) == 0 ||
            (strlen(name) == KEPT_OF_A_NAME && !strncmp(pattern, name, KEPT_OF_A_NAME)))
            return true;
    return false;
}
