/*
 * beside-spinner wake|create: the main thread spins, while a helper wakes now and then, or while
 * new threads start. Prints when each was due on CLOCK_REALTIME, and how long it then waited.
 */
#include "stopwatch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define RUN_NS (10 * NS_PER_S)
#define GAP_NS INT64_C(7123457) /* no divisor of the period, so that every phase is met */

static int64_t end_ns;
static _Atomic int64_t first_ran_ns;

static void report(int64_t due_ns, int64_t ran_ns)
{
    printf("%" PRId64 " %" PRId64 "\n", due_ns, ran_ns - due_ns);
}

static void *wake_now_and_then(void *unused)
{
    for (int64_t due_ns; (due_ns = now_ns(CLOCK_REALTIME) + GAP_NS) < end_ns;) {
        sleep_until(due_ns);
        report(due_ns, now_ns(CLOCK_REALTIME));
    }
    return unused;
}

static void *note_first_run(void *unused)
{
    first_ran_ns = now_ns(CLOCK_REALTIME);
    return unused;
}

int main(int argc, char **argv)
{
    static char output[1 << 20];
    pthread_t thread;

    setvbuf(stdout, output, _IOFBF, sizeof(output));
    end_ns = now_ns(CLOCK_REALTIME) + RUN_NS;
    if (argc > 1 && !strcmp(argv[1], "wake")) {
        if (pthread_create(&thread, NULL, wake_now_and_then, NULL) != 0)
            return 1;
        spin(CLOCK_REALTIME, RUN_NS);
        return pthread_join(thread, NULL);
    }

    for (int64_t due_ns, made = 0; (due_ns = now_ns(CLOCK_REALTIME)) < end_ns; made++) {
        first_ran_ns = 0;
        if (pthread_create(&thread, NULL, note_first_run, NULL) != 0)
            return 1;
        while (!first_ran_ns && now_ns(CLOCK_REALTIME) < end_ns + NS_PER_S)
            continue;
        pthread_join(thread, NULL);
        report(due_ns, first_ran_ns);
        spin(CLOCK_REALTIME, made * GAP_NS % (100 * NS_PER_MS));
    }
    return 0;
}
