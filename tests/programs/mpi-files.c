/*
 * mpi-files buffered|direct|synced|checkpoint ROUNDS: ranks compute, write and meet. For a
 * checkpoint all write 1 MB and sync it. Otherwise they take turns to write 64 kB, as the rest
 * poll.
 */
#include "timed.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Alignas(4096) char data[1 << 20];

static bool save(const char *mode, int rank)
{
    bool whole = !strcmp(mode, "checkpoint");
    ssize_t size = whole ? sizeof(data) : 1 << 16;
    char name[32];

    snprintf(name, sizeof(name), "written.%d", rank);
    int fd = open(name,
                  O_WRONLY | O_CREAT | (whole ? O_TRUNC : O_APPEND) |
                      (strcmp(mode, "direct") ? 0 : O_DIRECT),
                  0644);
    return write(fd, data, size) == size && (!(whole || !strcmp(mode, "synced")) || !fsync(fd)) &&
           !close(fd);
}

int main(int argc, char **argv)
{
    int rank, ranks;

    alarm(DEADLINE_S);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    bool all = !strcmp(argv[1], "checkpoint");
    double start_s = now_s();
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        work(all ? 0.1 : 0.005);
        MPI_Barrier(MPI_COMM_WORLD);
        double since_s = now_s();
        if ((all || round % ranks == rank) && !save(argv[1], rank))
            MPI_Abort(MPI_COMM_WORLD, 1);
        MPI_Barrier(MPI_COMM_WORLD);
        note_stall(since_s);
    }
    if (!rank)
        report(start_s);
    return MPI_Finalize();
}
