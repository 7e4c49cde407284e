/*
 * cosched-topology: writes a struct topology for an admission, or else a line that says why not.
 * It keeps hwloc, and all that hwloc links, out of the daemon's locked memory.
 */
#include "cosched/daemon/topology/topology.h"

#include <stdio.h>

int main(void)
{
    static struct topology topology;
    struct problem problem;

    if (topology_read(&topology, &problem))
        return fwrite(&topology, sizeof(topology), 1, stdout) != 1;
    fputs(problem.text, stdout);
    return 1;
}
