#include "cosched/admit/admit.h"

#include "cosched/core/cpus.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

static int count_cores(const cpu_set_t *cpus)
{
    cpu_set_t counted;
    char siblings[256];
    int cores = 0;

    CPU_ZERO(&counted);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, cpus) || CPU_ISSET(cpu, &counted))
            continue;
        cores++;
        if (procfs_read(siblings, sizeof(siblings),
                        CPU_FOLDER "/cpu%d/topology/thread_siblings_list", cpu))
            cpus_add_list(&counted, siblings);
    }
    return cores;
}

/*
 * A plugin is not told how many cores Slurm hands out here, and asking slurmctld would cost a query
 * from each node. Where slurmd runs says enough.
 */
static int count_cores_for_jobs(const struct wire_join *join)
{
    cpu_set_t online = procfs_online_cpus(), slurmd = describe_slurmd(join);

    /* It is free to use all, or is confined together with its jobs. */
    if (cpus_within(&join->cpus, &slurmd))
        return count_cores(&slurmd);

    CPU_OR(&online, &online, &join->cpus);
    bool specialized = !cpus_overlap(&join->cpus, &slurmd);
    return count_cores(&online) - (specialized ? count_cores(&slurmd) : 0);
}

bool exclusive_check(const struct wire_join *join, enum wire_blame *blame, struct problem *problem)
{
    int cores = count_cores_for_jobs(join);

    if ((int)join->job_cores >= cores || join->flags & WIRE_CORE_SPEC)
        return true;
    if (2 * (int)join->job_cores >= cores)
        *blame = WIRE_BLAME_CORES;
    return problem_set(problem,
                       "class %s is for jobs that hold the whole node, and this one has %u of %d "
                       "cores (use --exclusive)",
                       join->class_name, join->job_cores, cores);
}
