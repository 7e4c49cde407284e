/*
 * mpi-loads STEPS UNIT_US LOADS...: ranks compute for their own number of units of CPU time between
 * barriers. Each list of loads, such as 18,29,66,100, lasts STEPS steps. Each rank then prints
 *     RANK CPU NICE MIGRATIONS INVOLUNTARY_SWITCHES MICROSECONDS
 */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define LONGEST_RUN_S 60

static double computed_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double load_of(const char *list, int rank)
{
    for (; rank && strchr(list, ','); rank--)
        list = strchr(list, ',') + 1;
    return strtod(list, NULL);
}

static long migrations(void)
{
    FILE *file = fopen("/proc/thread-self/sched", "re");
    char line[256];
    long count = -1;

    while (file && fgets(line, sizeof(line), file))
        if (strstr(line, "se.nr_migrations"))
            count = strtol(strchr(line, ':') + 1, NULL, 10);
    if (file)
        fclose(file);
    if (count < 0)
        MPI_Abort(MPI_COMM_WORLD, fputs("the kernel does not count migrations\n", stderr));
    return count;
}

int main(int argc, char **argv)
{
    struct rusage before, after;
    int rank;

    if (argc < 4)
        return 2;
    alarm(LONGEST_RUN_S);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);

    long moves = migrations();
    double begun = MPI_Wtime();
    getrusage(RUSAGE_THREAD, &before);
    for (int phase = 3; phase < argc; phase++) {
        double length_us = load_of(argv[phase], rank) * strtod(argv[2], NULL);
        for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
            for (double end_us = computed_us() + length_us; computed_us() < end_us;)
                for (volatile int i = 0; i < 2000; i++)
                    continue;
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    getrusage(RUSAGE_THREAD, &after);
    printf("%d %d %d %ld %ld %.0f\n", rank, sched_getcpu(), getpriority(PRIO_PROCESS, 0),
           migrations() - moves, after.ru_nivcsw - before.ru_nivcsw, (MPI_Wtime() - begun) * 1e6);
    return MPI_Finalize();
}
