/* What a task's cgroups tell of whose it is. Those that process 1 shares tell nothing. */
#pragma once

#include "cosched/wire/noise.h"

#include <stdbool.h>
#include <sys/types.h>

struct unit {
    enum {
        UNIT_NONE,
        UNIT_INIT,      /* systemd's own */
        UNIT_SYSTEM,    /* from a file, which only root can write */
        UNIT_TRANSIENT, /* made and named on request, as by systemd-run */
        UNIT_ROOTS,     /* root's slice, which has its logins, and on some systems its cron jobs */
        UNIT_USERS,     /* any other user's slice, or the cgroups could not be read */
        UNIT_STEP
    } kind;
    uint32_t job_id;            /* for UNIT_STEP, or 0 */
    char name[NOISE_NAME_SIZE]; /* for UNIT_SYSTEM, or "" */
};

struct unit unit_of(pid_t tid);
