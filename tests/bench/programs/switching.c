/*
 * switching SECONDS: two threads do nothing but wake each other. Prints the time after each
 * thousand round trips.
 */
#include "stopwatch.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static sem_t there, back;

static void *answer(void *unused)
{
    while (sem_wait(&there) == 0)
        sem_post(&back);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t partner;

    if (argc != 2 || sem_init(&there, 0, 0) || sem_init(&back, 0, 0) ||
        pthread_create(&partner, NULL, answer, NULL))
        return 1;
    int64_t until_ns = now_ns(CLOCK_REALTIME) + strtol(argv[1], NULL, 10) * NS_PER_S;
    for (int64_t at_ns; (at_ns = now_ns(CLOCK_REALTIME)) < until_ns;) {
        printf("%.6f\n", (double)at_ns / NS_PER_S);
        for (int i = 0; i < 1000; i++) {
            sem_post(&there);
            sem_wait(&back);
        }
    }
    return 0;
}
