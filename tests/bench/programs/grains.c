/*
 * grains SECONDS SPINS...: each rank spins as often as its argument says, and then all meet. Rank 0
 * creates the file `begun`, and in the end writes to `progress` when each round has ended.
 * With no argument, it prints the spins of a second.
 */
#include "stopwatch.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_ROUNDS (1 << 24)
#define TRIAL_SPINS 1000000

static double ends_s[MOST_ROUNDS];

static double now_s(void)
{
    return (double)now_ns(CLOCK_REALTIME) / NS_PER_S;
}

__attribute__((noinline)) static void work(long spins)
{
    static volatile double result = 1;
    double x = result;

    while (spins-- > 0)
        x = x * 0.999 + 0.5;
    result = x;
}

static int calibrate(void)
{
    int64_t least_ns = INT64_MAX;

    for (int i = 0; i < 50; i++) {
        int64_t start_ns = now_ns(CLOCK_MONOTONIC);
        work(TRIAL_SPINS);
        int64_t took_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
        least_ns = took_ns < least_ns ? took_ns : least_ns;
    }
    return printf("%f\n", TRIAL_SPINS * 1e9 / (double)least_ns) < 0;
}

static void write_file(const char *name, int count)
{
    FILE *file = fopen(name, "w");

    for (int i = 0; file && i < count; i++)
        fprintf(file, "%.6f\n", ends_s[i]);
    if (!file || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv)
{
    int rank, count = 0;

    if (argc < 3)
        return calibrate();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long spins = strtol(argv[2 + rank % (argc - 2)], NULL, 10);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        write_file("begun", 0);
    double until_s = (ends_s[count++] = now_s()) + strtod(argv[1], NULL);
    for (int is_over = 0; !is_over && count < MOST_ROUNDS; count++) {
        work(spins);
        is_over = ends_s[count - 1] > until_s;
        MPI_Allreduce(MPI_IN_PLACE, &is_over, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        ends_s[count] = now_s();
    }
    if (rank == 0)
        write_file("progress", count);
    return MPI_Finalize();
}
