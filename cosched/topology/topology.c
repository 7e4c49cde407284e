#include "cosched/topology/topology.h"

#include <hwloc.h>
#include <stdlib.h>

/* Of several NUMA nodes beside one CPU, as with high-bandwidth memory, the first stands for all. */
static uint16_t index_of(hwloc_topology_t machine, hwloc_obj_type_t type, int cpu, int otherwise)
{
    for (hwloc_obj_t part = NULL; (part = hwloc_get_next_obj_by_type(machine, type, part));)
        if (hwloc_bitmap_isset(part->cpuset, cpu))
            return part->logical_index % CPU_SETSIZE;
    return otherwise;
}

bool topology_read(struct topology *topology, struct problem *problem)
{
    hwloc_topology_t machine;

    /* Its plugins would probe displays and GPUs, and its x86 part would visit every CPU. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    if (hwloc_topology_init(&machine) < 0)
        return problem_set(problem, "hwloc cannot start: %m");
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    bool loaded = hwloc_topology_load(machine) == 0 ||
                  problem_set(problem, "hwloc cannot read the topology: %m");

    int count = loaded ? hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(machine)) + 1 : 0;
    topology->count = count < CPU_SETSIZE ? count : CPU_SETSIZE;
    for (int cpu = 0; cpu < topology->count; cpu++) {
        /* An offline CPU is a core of its own, counted down from the top. */
        topology->cpus[cpu].core = index_of(machine, HWLOC_OBJ_CORE, cpu, CPU_SETSIZE - 1 - cpu);
        topology->cpus[cpu].node = index_of(machine, HWLOC_OBJ_NUMANODE, cpu, 0);
        topology->cpus[cpu].package = index_of(machine, HWLOC_OBJ_PACKAGE, cpu, 0);
    }
    hwloc_topology_destroy(machine);
    return loaded;
}
