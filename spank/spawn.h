/* Starting one of our programs from slurmstepd. */
#pragma once

#include "cosched/core/problem.h"

#include <sys/types.h>

/*
 * As root, with no environment, and in a session and so an autogroup of its own. `fd` becomes its
 * standard streams from `first_stream` up to standard error. Returns 0 or an errno.
 */
int spawn_program(pid_t *pid, const char *path, char **arguments, int fd, int first_stream);

enum errand {
    ERRAND_DONE,
    ERRAND_FAILED, /* with a problem */
    ERRAND_LATE
};

/*
 * For a program that detaches, and closes its standard error when it has done its part; it writes
 * there only if it fails. It can first read `input` from there, unless `size` is 0.
 */
enum errand spawn_errand(const char *path, char **arguments, const void *input, size_t size,
                         int patience_ms, struct problem *problem);
