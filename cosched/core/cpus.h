/* Sets of CPUs. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* Adds a list such as "0-3,8", as far as it is one. True if all of it is, and fits into a set. */
bool cpus_add_list(cpu_set_t *cpus, const char *list);

/* The kernel's other spelling, such as "ff,00000001". */
void cpus_add_mask(cpu_set_t *cpus, const char *mask);

struct cpus_text {
    char text[4 * CPU_SETSIZE];
};
struct cpus_text cpus_format(const cpu_set_t *cpus);
struct cpus_text cpus_format_mask(const cpu_set_t *cpus);

cpu_set_t cpus_of_one(int cpu);

/* The lowest CPU of the set, or -1. */
int cpus_first(const cpu_set_t *cpus);

/* Declares `cpu`, and takes it through the set. */
#define FOR_EACH_CPU(cpu, cpus)                                                                    \
    for (int(cpu) = 0, cpu##_left = CPU_COUNT(cpus); cpu##_left; (cpu)++)                          \
        if (CPU_ISSET(cpu, cpus) && cpu##_left--)

/* The CPU of a set that has just one, else -1. */
int cpus_sole(const cpu_set_t *cpus);

void cpus_remove(cpu_set_t *cpus, const cpu_set_t *unwanted);
bool cpus_overlap(const cpu_set_t *a, const cpu_set_t *b);
bool cpus_within(const cpu_set_t *inner, const cpu_set_t *outer);
