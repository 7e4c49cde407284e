/* The nanoseconds of an Allreduce on one rank, which has nothing to wait for. */
#include <mpi.h>
#include <stdio.h>

#define CALLS 2000000

int main(int argc, char **argv)
{
    int value = 0;

    MPI_Init(&argc, &argv);
    double start_s = MPI_Wtime();
    for (int i = 0; i < CALLS; i++)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    printf("%f\n", (MPI_Wtime() - start_s) * 1e9 / CALLS);
    return MPI_Finalize();
}
