/*
 * sampler SECONDS: a rank that spins, beside a thread named "sampler" that works 2 ms at 10 Hz.
 * Prints what the rank has lost in the first 0.9 s of each second, in millionths of that time, and
 * how many milliseconds the thread has worked.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define MS 1000000LL

static atomic_int worked_ms;

static long long now(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void *sample(void *unused)
{
    pthread_setname_np(pthread_self(), "sampler");
    for (long long due = now(CLOCK_MONOTONIC) + 100 * MS;; due += 100 * MS) {
        struct timespec time = {due / (1000 * MS), due % (1000 * MS)};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        for (long long end = now(CLOCK_THREAD_CPUTIME_ID) + 2 * MS;
             now(CLOCK_THREAD_CPUTIME_ID) < end;)
            continue;
        worked_ms += 2;
    }
    return unused;
}

int main(int count, char **words)
{
    long long last = now(CLOCK_REALTIME), lost = 0, favored = 1;
    long long end = last + (count > 1 ? strtoll(words[1], NULL, 10) : 1) * 1000 * MS;
    pthread_t thread;

    pthread_create(&thread, NULL, sample, NULL);
    for (long long time; (time = now(CLOCK_REALTIME)) < end; last = time) {
        if (time % (1000 * MS) >= 900 * MS || last % (1000 * MS) >= 900 * MS)
            continue;
        favored += time - last;
        lost += time - last > MS / 2 ? time - last : 0;
    }
    printf("%lld %d\n", lost * 1000000 / favored, worked_ms);
    return 0;
}
