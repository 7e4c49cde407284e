#include "noise/inject/waking.h"

#include "noise/node.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define WAKINGS 64
#define PAUSE_US 300
#define SHORTEST_GAP_NS NS_PER_US
#define LONGEST_GAP_NS (100 * NS_PER_US)

/* Whichever of the two threads is done last frees it, so neither waits for the other. */
struct victim {
    _Atomic bool abandoned;
    _Atomic int count;
    int64_t gaps_ns[WAKINGS];
};

static void abandon(struct victim *victim)
{
    if (atomic_exchange(&victim->abandoned, true))
        free(victim);
}

static void *suffer(void *argument)
{
    struct victim *victim = argument;
    bool yields = sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0;
    int64_t last_ns = clock_now();

    while (yields && !victim->abandoned && victim->count < WAKINGS) {
        int64_t gap_ns = clock_now() - last_ns;
        last_ns += gap_ns;
        if (gap_ns > SHORTEST_GAP_NS && gap_ns < LONGEST_GAP_NS) {
            victim->gaps_ns[victim->count] = gap_ns;
            victim->count++;
        }
    }
    abandon(victim);
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t median(int64_t *values, int count)
{
    qsort(values, count, sizeof(*values), ascending);
    return values[count / 2];
}

struct waking waking_measure(void)
{
    struct victim *victim = calloc(1, sizeof(*victim));
    int64_t charged_ns[WAKINGS], used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pthread_t thread;

    if (!victim || pthread_create(&thread, NULL, suffer, victim) != 0) {
        free(victim);
        return (struct waking){0};
    }
    pthread_detach(thread);
    for (int i = 0; i < WAKINGS; i++) {
        usleep(PAUSE_US);
        charged_ns[i] = clock_read(CLOCK_THREAD_CPUTIME_ID) - used_ns;
        used_ns += charged_ns[i];
    }

    int count = victim->count;
    int64_t felt_ns = count > WAKINGS / 2 ? median(victim->gaps_ns, count) : 0;
    int64_t hidden_ns = felt_ns - median(charged_ns, WAKINGS);
    abandon(victim);
    return (struct waking){felt_ns, hidden_ns > 0 ? hidden_ns : 0};
}
