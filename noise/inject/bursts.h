/* The noise of one CPU. Work falls due whether or not the last is done, and so can pile up. */
#pragma once

#include "cosched/core/signature.h"
#include "noise/inject/waking.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

/* Times are monotonic. */
struct plan {
    struct signature signature;
    bool aligned;
    uint64_t seed;
    int64_t to_grid_ns;
    int64_t start_ns;
    int64_t end_ns;
    FILE *log;   /* of each burst, or NULL */
    sem_t ready; /* posted by each CPU */
    sem_t go;    /* posted once for each CPU, when the rest is set */
};

struct burner {
    struct plan *plan;
    int cpu;
    uint64_t stream; /* of the seed; CPUs that share it have the same bursts */
    pthread_t thread;
    struct waking waking;
    _Atomic int64_t done; /* bursts */
};

void *burner_run(void *burner);

/* How many bursts have fallen due that could have been done by then. Logs those that were not. */
int64_t burner_due(const struct burner *burner, int64_t monotonic_ns);
