/* Prints the name of its own origin, or of that of each task whose id it is given. */
#include "cosched/clerk/origin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void print_origin(pid_t tid)
{
    struct origin origin;

    puts(origin_find(tid, 0, &origin) ? origin.name : "gone");
}

int main(int argc, char **argv)
{
    if (argc == 1)
        print_origin(getpid());
    for (int i = 1; i < argc; i++)
        print_origin((pid_t)strtol(argv[i], NULL, 10));
    return 0;
}
