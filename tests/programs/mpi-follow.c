/*
 * Computes with OpenMP and reduces with MPI until every thread of every rank follows a schedule,
 * and prints how many do. Given a file, it says that it has started, and computes until the file
 * exists before it looks.
 */
#include "follow.h"

#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define LONGEST_RUN_S 60

struct tally {
    int threads, following, late, waiting;
};

static struct tally step(double deadline, const char *awaited)
{
    int threads = 0, following = 0;

#pragma omp parallel reduction(+ : threads, following)
    {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        threads++;
        following += !awaited && follows_schedule();
    }
    struct tally tally = {threads, following, MPI_Wtime() > deadline,
                          awaited && access(awaited, F_OK) < 0};
    MPI_Allreduce(MPI_IN_PLACE, &tally, sizeof(tally) / sizeof(int), MPI_INT, MPI_SUM,
                  MPI_COMM_WORLD);
    return tally;
}

int main(int argc, char **argv)
{
    struct tally tally;
    int provided, rank, ranks;

    alarm(LONGEST_RUN_S);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc > 1 && rank == 0)
        dprintf(STDOUT_FILENO, "started\n");
    while (argc > 1 && step(0, argv[1]).waiting)
        continue;

    double deadline = MPI_Wtime() + PATIENCE_S;
    do
        tally = step(deadline, NULL);
    while (tally.following < tally.threads && !tally.late);
    if (rank == 0)
        printf("%d ranks, %d of %d threads follow\n", ranks, tally.following, tally.threads);
    return MPI_Finalize();
}
