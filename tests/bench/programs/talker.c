/*
 * talker FILE: leans on slurmstepd as an MPI job can, while the other ranks poll for the first.
 * Writes the nanoseconds of its start, its steps and its end to FILE.
 */
#include "stopwatch.h"

#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define STEPS 1000
#define LINES_PER_STEP 1000
#define LINE_SIZE 100

static int rank;

static void start(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD); /* a peer's address may be fetched only now */
}

static void talk(void)
{
    char line[LINE_SIZE] = "";

    memset(line, 'x', sizeof(line) - 1);
    for (int step = 0; step < STEPS; step++) {
        spin(CLOCK_THREAD_CPUTIME_ID, NS_PER_MS);
        for (int i = 0; rank == 0 && i < LINES_PER_STEP; i++)
            puts(line);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void end(void)
{
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    int64_t start_ns = time_ns(start);
    int64_t talk_ns = time_ns(talk);
    int64_t end_ns = time_ns(end);

    if (rank != 0)
        return 0;
    FILE *file = argc > 1 ? fopen(argv[1], "we") : NULL;
    if (!file)
        return 1;
    fprintf(file, "%" PRId64 " %" PRId64 " %" PRId64 "\n", start_ns, talk_ns, end_ns);
    return fclose(file) != 0;
}
