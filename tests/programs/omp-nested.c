/* omp-nested REGIONS: nested teams, whose inner threads are made anew for each region. */
#include "timed.h"

#include <stdlib.h>
#include <unistd.h>

void omp_set_max_active_levels(int levels); /* the linter has no omp.h */

int main(int argc, char **argv)
{
    double start_s = now_s();

    alarm(DEADLINE_S);
    omp_set_max_active_levels(2);
    for (long region = argc > 1 ? strtol(argv[1], NULL, 10) : 0; region > 0; region--) {
        double since_s = now_s();
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
        work(100e-6);
        note_stall(since_s);
    }
    report(start_s);
    return 0;
}
