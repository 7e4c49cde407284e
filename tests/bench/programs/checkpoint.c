/*
 * Prints the nanoseconds of a checkpoint through MPI-IO and iodaemon, whose client polls for each
 * answer. With an argument, it detaches for the checkpoint. Link with -rdynamic.
 */
#include "stopwatch.h"

#include <cosched.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define BLOCKS 100
#define PATIENCE_NS (10 * NS_PER_S)

static int daemon_fd;
static int blocks_stored;

/* Stands in for libc's, as the client library of such a file system does. */
ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
    int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    char answer;

    (void)fd, (void)offset;
    ssize_t sent = send(daemon_fd, buffer, size, 0);
    while (recv(daemon_fd, &answer, 1, MSG_DONTWAIT) != 1)
        if (now_ns(CLOCK_MONOTONIC) > deadline_ns)
            exit(1);
    blocks_stored++;
    return sent;
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = {AF_UNIX, "\0iodaemon"};
    static const char block[4096];
    MPI_File file;

    MPI_Init(&argc, &argv);
    daemon_fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (connect(daemon_fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return 1;
    MPI_File_open(MPI_COMM_SELF, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);

    /* Begin just after a period of one second has, wherever the launch has left us. */
    sleep_until(next_second_ns() + 50 * NS_PER_MS);
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    if (argc > 1 && cosched_detach() < 0)
        return 1;
    for (int i = 0; i < BLOCKS; i++)
        MPI_File_write(file, block, sizeof(block), MPI_CHAR, MPI_STATUS_IGNORE);
    if (argc > 1)
        cosched_attach();
    printf("%lld\n", (long long)(now_ns(CLOCK_MONOTONIC) - start_ns));

    MPI_File_close(&file);
    MPI_Finalize();
    return blocks_stored != BLOCKS;
}
