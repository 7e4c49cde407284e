/*
 * mpi-prints PLAN: in each round every rank computes for 20 ms, prints a line, and meets the
 * others. slices.h has the PLAN and the last lines of output; a stall is the time to print and to
 * meet.
 */
#include "slices.h"

#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank;

    if (argc != 2)
        return 2;
    alarm(DEADLINE_S);
    struct slices slices = slices_start(argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int goes_on = 1; goes_on;) {
        work(20e-3);
        double since_s = now_s();
        puts("a round is done");
        fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
        note_stall(since_s);
        goes_on = rank == 0 && slices_go_on(&slices);
        MPI_Bcast(&goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    if (rank == 0)
        slices_print(&slices);
    return MPI_Finalize();
}
