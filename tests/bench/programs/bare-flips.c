/*
 * bare-flips THREADS FLIPS: the least that a flip needs, a timer and one system call for each
 * sleeping thread. Prints the lateness and the duration of each flip, in nanoseconds. It keeps
 * class90's rhythm, but clear of the daemon's own timers.
 *
 * Without FLIPS the threads only sleep, for cosched to flip.
 */
#include "stopwatch.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_THREADS 4096
#define LIFETIME_S 120

static _Atomic pid_t tids[MAX_THREADS];

static void *doze(void *tid)
{
    *(_Atomic pid_t *)tid = gettid();
    sleep(LIFETIME_S);
    return NULL;
}

static void set_priority(pid_t tid, int priority)
{
    int policy = priority ? SCHED_FIFO | SCHED_RESET_ON_FORK : SCHED_IDLE;

    if (sched_setscheduler(tid, policy, &(struct sched_param){priority}) < 0)
        exit(1);
}

int main(int argc, char **argv)
{
    long threads = argc > 1 ? strtol(argv[1], NULL, 10) : -1;
    pthread_attr_t small;
    pthread_t thread;

    if (threads < 0 || threads > MAX_THREADS)
        return 2;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (long i = 0; i < threads; i++)
        if (pthread_create(&thread, &small, doze, (void *)&tids[i]) != 0)
            return 1;
    if (argc < 3)
        return (int)sleep(LIFETIME_S);
    for (long i = 0; i < threads; i++)
        while (!tids[i])
            usleep(1000);

    set_priority(0, 48);
    int64_t first_ns = next_second_ns() + 425 * NS_PER_MS;
    for (long flip = 0; flip < strtol(argv[2], NULL, 10); flip++) {
        int64_t due_ns = first_ns + flip / 2 * NS_PER_S + flip % 2 * 100 * NS_PER_MS;
        sleep_until(due_ns);
        int64_t woke_ns = now_ns(CLOCK_REALTIME);
        for (long i = 0; i < threads; i++)
            set_priority(tids[i], flip % 2 ? 11 : 0);
        printf("%" PRId64 " %" PRId64 "\n", woke_ns - due_ns, now_ns(CLOCK_REALTIME) - woke_ns);
    }
    return 0;
}
