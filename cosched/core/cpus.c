#include "cosched/core/cpus.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool cpus_add_list(cpu_set_t *cpus, const char *list)
{
    bool valid = true;

    for (char *end; isdigit((unsigned char)*list); list = end + 1) {
        unsigned long cpu = strtoul(list, &end, 10), last = cpu;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        valid &= cpu <= last && last < CPU_SETSIZE;
        for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, cpus);
        if (*end != ',')
            return valid && !*end;
    }
    return false;
}

void cpus_add_mask(cpu_set_t *cpus, const char *mask)
{
    int cpu = 0;

    for (size_t i = strlen(mask); i-- > 0 && cpu < CPU_SETSIZE;) {
        if (!isxdigit((unsigned char)mask[i]))
            continue;
        long digit = strtol((char[]){mask[i], '\0'}, NULL, 16);
        for (int bit = 0; bit < 4; bit++, cpu++)
            if (digit >> bit & 1)
                CPU_SET(cpu, cpus);
    }
}

struct cpus_text cpus_format(const cpu_set_t *cpus)
{
    struct cpus_text out = {""};
    size_t used = 0;

    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int first = cpu;
        if (!CPU_ISSET(cpu, cpus))
            continue;
        while (CPU_ISSET(cpu + 1, cpus))
            cpu++;
        used += snprintf(out.text + used, sizeof(out.text) - used, "%s%d", used ? "," : "", first);
        if (cpu > first)
            used += snprintf(out.text + used, sizeof(out.text) - used, "-%d", cpu);
    }
    return out;
}

struct cpus_text cpus_format_mask(const cpu_set_t *cpus)
{
    struct cpus_text out = {""};
    size_t used = 0;

    for (int base = CPU_SETSIZE - 32; base >= 0; base -= 32) {
        unsigned word = 0;
        for (int bit = 0; bit < 32; bit++)
            word |= CPU_ISSET(base + bit, cpus) ? 1U << bit : 0;
        if (word || used || !base)
            used += snprintf(out.text + used, sizeof(out.text) - used, used ? ",%08x" : "%x", word);
    }
    return out;
}

cpu_set_t cpus_of_one(int cpu)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    return cpus;
}

int cpus_first(const cpu_set_t *cpus)
{
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, cpus))
            return cpu;
    return -1;
}

int cpus_sole(const cpu_set_t *cpus)
{
    return CPU_COUNT(cpus) == 1 ? cpus_first(cpus) : -1;
}

void cpus_remove(cpu_set_t *cpus, const cpu_set_t *unwanted)
{
    cpu_set_t both;

    CPU_AND(&both, cpus, unwanted);
    CPU_XOR(cpus, cpus, &both);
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
