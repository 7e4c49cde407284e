/*
 * yield-lock PLAN: a thread computes, and holds a lock for a quarter of the time. A helper wants
 * that lock every 20 ms, and spins for it with sched_yield. slices.h has the PLAN and the output;
 * a round is the first thread's, and a stall is the helper's wait for the lock.
 */
#include "slices.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_flag lock = ATOMIC_FLAG_INIT; /* it guards the longest stall too */

static void take_lock(void)
{
    while (atomic_flag_test_and_set(&lock))
        sched_yield();
}

static void *help(void *unused)
{
    for (;;) {
        usleep(20000);
        double since_s = now_s();
        take_lock();
        note_stall(since_s);
        atomic_flag_clear(&lock);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t helper;

    alarm(DEADLINE_S);
    if (argc != 2 || pthread_create(&helper, NULL, help, NULL))
        return 2;
    struct slices slices = slices_start(argv[1]);
    for (;;) {
        work(150e-6);
        take_lock();
        work(50e-6);
        if (!slices_go_on(&slices))
            break;
        atomic_flag_clear(&lock);
    }
    slices_print(&slices);
    return 0;
}
