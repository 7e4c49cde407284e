/* For each line of input, looks at the descendants of a process, and prints the program's name. */
#include "cosched/linux/clock.h"
#include "cosched/linux/workload.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static struct workload workload;
    char line[32];

    if (argc != 2)
        return 2;
    workload.root = (pid_t)strtol(argv[1], NULL, 10);
    /* The line says how many milliseconds are to count as having passed. */
    while (fgets(line, sizeof(line), stdin)) {
        workload.looked_ns = clock_now() - strtol(line, NULL, 10) * NS_PER_MS;
        workload_look(&workload);
        puts(workload_name(&workload));
        fflush(stdout);
    }
    return 0;
}
