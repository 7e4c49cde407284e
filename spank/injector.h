/* --cosched-noise in slurmstepd: a process that makes noise on the step's CPUs, as its user. */
#pragma once

#include "cosched/core/signature.h"

#include <sched.h>
#include <sys/types.h>

struct injector {
    char text[NOISE_OPTION_MAX_LENGTH + 2];
    struct noise_option option;
    uid_t uid;
    gid_t gid;
    int ends[2]; /* of its socket: ours, and its own */
    pid_t pid;   /* 0 if there is none */
};

/* Early, since Slurm may run later hooks with descriptors of their own. */
bool injector_prepare(struct injector *injector, struct problem *problem);

/* It has all its threads when this returns, and waits for injector_go(). */
bool injector_start(struct injector *injector, const cpu_set_t *cpus, struct problem *problem);
void injector_go(const struct injector *injector);

/* Tells it to end, and does not wait. */
void injector_dismiss(struct injector *injector);

/* Returns false if it has nothing to report. */
bool injector_end(struct injector *injector, struct problem *report);
