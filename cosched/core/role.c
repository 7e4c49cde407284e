#include "cosched/core/role.h"

#include "cosched/core/cpus.h"

#include <stdlib.h>
#include <string.h>

bool role_ran_busy(int64_t ran_ns, int64_t elapsed_ns)
{
    return ran_ns >= elapsed_ns / 100 * ROLE_BUSY_PERCENT;
}

enum role role_next(enum role role, int64_t ran_ns, int64_t elapsed_ns, bool runnable)
{
    if (role_ran_busy(ran_ns, elapsed_ns) || (role == ROLE_BUSY && runnable))
        return ROLE_BUSY;
    return ROLE_HELPER;
}

static int narrowest_first(const void *a, const void *b)
{
    return CPU_COUNT(*(const cpu_set_t *const *)a) - CPU_COUNT(*(const cpu_set_t *const *)b);
}

void role_find_crowding(const cpu_set_t **threads, size_t count, cpu_set_t *crowded)
{
    cpu_set_t vacant, choice;

    CPU_ZERO(crowded);
    memset(&vacant, 0xff, sizeof(vacant));
    if (count)
        qsort(threads, count, sizeof(const cpu_set_t *), narrowest_first);
    for (size_t i = 0; i < count; i++) {
        CPU_AND(&choice, threads[i], &vacant);
        if (!CPU_COUNT(&choice)) {
            CPU_OR(crowded, crowded, threads[i]);
            continue;
        }
        int cpu = cpus_first(&choice);
        CPU_CLR(cpu, &vacant);
    }
}
