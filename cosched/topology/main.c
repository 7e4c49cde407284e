/*
 * cosched-topology: writes a struct topology for an admission, or else a line that says why not.
 * Only the steps that need it pay for loading hwloc.
 */
#include "cosched/topology/topology.h"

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
