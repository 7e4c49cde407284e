/*
 * mpi-pace SECONDS MICROSECONDS [steady|slowing|phases]: ranks do that much work and meet, until
 * the first says stop. The work may double over the run, or treble for its middle third. Prints the
 * iterations a second.
 */
#include "timed.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    double seconds = strtod(argv[1], NULL), grain_s = strtod(argv[2], NULL) / 1e6, done = 0;
    const char *manner = argc > 3 ? argv[3] : "steady";
    long count = 0;

    alarm((unsigned)seconds + DEADLINE_S);
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    for (double start_s = now_s(); done < 1; count++) {
        if (!strcmp(manner, "slowing"))
            work(grain_s * (1 + done));
        else
            work(!strcmp(manner, "phases") && (int)(3 * done) == 1 ? 3 * grain_s : grain_s);
        done = (now_s() - start_s) / seconds;
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    printf("%f\n", (double)count / (done * seconds));
    return MPI_Finalize();
}
