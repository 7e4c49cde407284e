#include "cosched/daemon/exclusive.h"

#include "cosched/core/cpus.h"
#include "cosched/daemon/procfs.h"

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
    cpu_set_t online = procfs_online_cpus();

    /* It is free to use all, or is confined together with its jobs. */
    if (cpus_within(&join->cpus, &join->slurmd_cpus))
        return count_cores(&join->slurmd_cpus);

    CPU_OR(&online, &online, &join->cpus);
    bool specialized = !cpus_overlap(&join->cpus, &join->slurmd_cpus);
    return count_cores(&online) - (specialized ? count_cores(&join->slurmd_cpus) : 0);
}

bool exclusive_check(const struct wire_join *join, struct problem *problem)
{
    int cores = count_cores_for_jobs(join);

    return (int)join->job_cores >= cores ||
           problem_set(problem,
                       "class %s is for jobs that hold the whole node, and this one has %u of %d "
                       "cores (use --exclusive)",
                       join->class_name, join->job_cores, cores);
}
