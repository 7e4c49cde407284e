#include "cosched/core/cpus.h"

#include <stdlib.h>

void cpus_add_list(cpu_set_t *cpus, const char *list)
{
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        unsigned long cpu = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : cpu;
        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
    }
}

bool cpus_overlap(const cpu_set_t *a, const cpu_set_t *b)
{
    cpu_set_t both;

    CPU_AND(&both, a, b);
    return CPU_COUNT(&both);
}

bool cpus_within(const cpu_set_t *inner, const cpu_set_t *outer)
{
    cpu_set_t both;

    CPU_AND(&both, inner, outer);
    return CPU_EQUAL(&both, inner);
}
