/* Lists whose items are separated by commas. NULL is an empty one. */
#pragma once

#include <stdbool.h>

#define LIST_ITEM_SIZE 256

/* Copies the next item, and passes it. */
bool list_next(const char **list, char item[LIST_ITEM_SIZE]);

bool list_has(const char *list, const char *item);

bool list_has_any_case(const char *list, const char *item);

/* ALL, in any case. */
bool list_has_all(const char *list);

/* Whether an item looks like a range, a wildcard or a change to a list, and so like no name. */
bool list_has_pattern(const char *list);

/* Whether one of the shell patterns names the task, whose name the kernel may have cut short. */
bool list_matches_task(const char *patterns, const char *name);
