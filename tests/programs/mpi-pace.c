/*
 * mpi-pace SECONDS MICROSECONDS [steady|slowing|phases [COLLECTIVES [SWITCHES]]]: ranks do that
 * much work, switch between two threads, and meet that often in a row, until the first says stop.
 * The work may double over the run, or treble for its middle third. Prints the steps a second,
 * without the first second of a run that has several.
 */
#include "timed.h"

#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sem_t asked, answered;

static void *answer(void *unused)
{
    while (sem_wait(&asked) == 0)
        sem_post(&answered);
    return unused;
}

static void switch_threads(long count)
{
    for (; count > 0; count -= 2) {
        sem_post(&asked);
        sem_wait(&answered);
    }
}

int main(int argc, char **argv)
{
    double seconds = strtod(argv[1], NULL), grain_s = strtod(argv[2], NULL) / 1e6;
    double done = 0, settled = 0;
    const char *manner = argc > 3 ? argv[3] : "steady";
    long burst = argc > 4 ? strtol(argv[4], NULL, 10) : 1;
    long switches = argc > 5 ? strtol(argv[5], NULL, 10) : 0, count = 0;

    alarm((unsigned)seconds + DEADLINE_S);
    MPI_Init(&argc, &argv);
    if (switches && (sem_init(&asked, 0, 0) || sem_init(&answered, 0, 0) ||
                     pthread_create(&(pthread_t){0}, NULL, answer, NULL)))
        return 1;
    MPI_Barrier(MPI_COMM_WORLD);
    for (double start_s = now_s(); done < 1; count++) {
        if (settled == 0 && seconds > 2 && done * seconds >= 1) {
            settled = done;
            count = 0;
        }
        if (!strcmp(manner, "slowing"))
            work(grain_s * (1 + done));
        else
            work(!strcmp(manner, "phases") && (int)(3 * done) == 1 ? 3 * grain_s : grain_s);
        switch_threads(switches);
        for (long i = 0; i < burst; i++) {
            done = (now_s() - start_s) / seconds;
            MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        }
    }
    printf("%f\n", (double)count / ((done - settled) * seconds));
    return MPI_Finalize();
}
