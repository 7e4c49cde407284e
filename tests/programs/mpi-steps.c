/* A fixed amount of bulk-synchronous work, with MPI and OpenMP. Prints the seconds that it took. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define LONGEST_RUN_S 60
#define STEPS 300

int main(int argc, char **argv)
{
    int provided, rank;

    alarm(LONGEST_RUN_S);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double begun = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel
        for (volatile int i = 0; i < 100000; i++)
            continue;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("%.3f\n", MPI_Wtime() - begun);
    return MPI_Finalize();
}
