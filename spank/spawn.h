/* Starting one of our programs from slurmstepd. */
#pragma once

#include <sys/types.h>

/*
 * As root, with no environment, and in a session and so an autogroup of its own. `fd` becomes its
 * standard streams from `first_stream` up to standard error. Returns 0 or an errno.
 */
int spawn_program(pid_t *pid, const char *path, char **arguments, int fd, int first_stream);
