/*
 * Making and tuning cgroups, through libcgroup. In a build without it, all of these fail.
 * `name` is the path below the hierarchy's root. They can block.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool tuning_get(const char *controller, const char *name, const char *file, char *value,
                size_t size);
bool tuning_set(const char *controller, const char *name, const char *file, const char *value);
bool tuning_create(const char *controller, const char *name);

/* On version 1 this moves one thread, and on version 2 its whole process. */
bool tuning_attach(const char *controller, const char *name, pid_t tid);
