/* An MPI job that only starts and ends. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    alarm(60);
    MPI_Init(&argc, &argv);
    return MPI_Finalize();
}
