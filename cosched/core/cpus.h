/* Sets of CPUs. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Adds a list such as "0-3,8", as far as it is one. */
void cpus_add_list(cpu_set_t *cpus, const char *list);

bool cpus_overlap(const cpu_set_t *a, const cpu_set_t *b);
bool cpus_within(const cpu_set_t *inner, const cpu_set_t *outer);
