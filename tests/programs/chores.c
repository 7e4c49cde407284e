/*
 * chores work MS | ask MS ROUNDS | spread MS COUNT | apart MS COUNT: system work that falls due in
 * mid-second. It works for that long; or it works 0.1 ms and then sleeps for a reply, again and
 * again; or that many processes each work, having woken on one CPU or on all in turn. Prints how
 * long each time has taken.
 */
#include "timed.h"

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static double await_mid_second(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    double wait_s = (double)((1500000000 - now.tv_nsec) % 1000000000) / 1e9,
           due_s = now_s() + wait_s;
    usleep((useconds_t)(wait_s * 1e6));
    return due_s;
}

static void work_in_children(double length_s, long count, bool apart)
{
    cpu_set_t all, one = {0};

    sched_getaffinity(0, sizeof(all), &all);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            if (apart) {
                CPU_ZERO(&one);
                CPU_SET(i % CPU_COUNT(&all), &one);
                sched_setaffinity(0, sizeof(one), &one);
            }
            await_mid_second();
            sched_setaffinity(0, sizeof(all), &all);
            work(length_s);
            _exit(0);
        }
    }
    sched_setaffinity(0, sizeof(all), &all);
    while (wait(NULL) > 0)
        continue;
}

int main(int argc, char **argv)
{
    double length_s = argc > 2 ? strtod(argv[2], NULL) / 1e3 : 0;
    long count = argc > 3 ? strtol(argv[3], NULL, 10) : 0;

    if (argc < 3)
        return 2;
    for (alarm(120);;) {
        if (!strcmp(argv[1], "spread") || !strcmp(argv[1], "apart")) {
            work_in_children(length_s, count, !strcmp(argv[1], "apart"));
            continue;
        }
        double due_s = await_mid_second();
        if (!count)
            work(length_s);
        for (long i = 0; i < count; i++) {
            work(100e-6);
            usleep((useconds_t)(length_s * 1e6));
        }
        printf("%f\n", now_s() - due_s);
        fflush(stdout);
    }
}
