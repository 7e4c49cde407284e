/* 100 rounds, in which rank 0 takes 6 ms and the others 2 ms, and then all reduce 800 bytes. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    double numbers[100] = {0};
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Bcast(numbers, 4, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int round = 0; round < 100; round++) {
        usleep(rank ? 2000 : 6000);
        MPI_Allreduce(MPI_IN_PLACE, numbers, 100, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
