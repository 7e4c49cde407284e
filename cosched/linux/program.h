/* Starting a program, and reading what it says. */
#pragma once

#include "cosched/core/problem.h"

#include <sys/types.h>

#define PROGRAM_MAX_FDS 8

struct program {
    const char *path; /* or a name to be found on $PATH */
    char *const *arguments;
    char *const *environment; /* NULL for none */
    bool apart;       /* with the caller's real ids, and a session and autogroup of its own */
    int death_signal; /* that it gets when the caller dies, or 0 */
    const int *fds;   /* become its descriptors 0, 1, 2 and so on */
    size_t fd_count;

    /* If set, the child calls this in place of executing `path`. It returns only on failure. */
    void (*execute)(const void *context);
    const void *context;
};

/* Returns the id, or -1 with errno. Does not wait for the child to get a CPU. */
pid_t program_start(const struct program *program);

struct exchange {
    int stream; /* of the program, from which it can first read the input */
    int patience_ms;
    const void *input;
    size_t input_size;
    void *output; /* terminated if there is room; if NULL, whatever it says is a complaint */
    size_t room;
};

/*
 * Reads until the stream is closed, and returns how much, or -1 with a problem. If patience runs
 * out, errno is ETIMEDOUT, and the program is killed unless it has detached.
 */
ssize_t program_run(struct program program, struct exchange exchange, struct problem *problem);
