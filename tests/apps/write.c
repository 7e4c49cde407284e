/* Each rank writes a letter through MPI-IO. With an argument, it then shows how it attaches. */
#include "level.h"

#include <mpi.h>
#include <stdio.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    MPI_File file;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    char letter = (char)('a' + rank);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    usleep(100000); /* so that the write has to detach by itself */
    MPI_File_write_at(file, rank, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);

    if (argc > 1) {
        usleep(100000);
        dprintf(STDOUT_FILENO, "after-pause:%s\n", level_now());
        MPI_File_sync(file);
        if (fork() == 0) {
            dprintf(STDOUT_FILENO, "child:%s\n", level_over_time());
            _exit(0);
        }
        wait(NULL);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
