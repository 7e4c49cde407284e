/* What measuring and injecting both need of a node: its name, its time, and a thread on each CPU.
 */
#pragma once

#include "cosched/core/class.h"
#include "cosched/core/problem.h"
#include "cosched/linux/clock.h"

#include <pthread.h>
#include <sched.h>

struct grid_clock {
    int64_t offset_ns; /* CLOCK_REALTIME minus grid time */
    char source[32];   /* "system" if no daemon has a measurement, and the offset is 0 */
};

struct grid_clock node_grid_clock(void);

/* Slurm's name for it, or else the host's; safe in a file's name. */
const char *node_name(void);

/* The CPUs of a list such as "0,4-7", or for NULL all that this process may use. */
bool node_choose_cpus(const char *list, cpu_set_t *cpus, struct problem *problem);
bool node_start_thread(pthread_t *thread, int cpu, void *(*run)(void *), void *argument,
                       struct problem *problem);

/* The class that this process follows, or zeros. */
struct node_class {
    char name[CLASS_NAME_SIZE];
    struct schedule schedule;
};
struct node_class node_class(void);
