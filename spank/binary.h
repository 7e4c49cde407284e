/* What the ELF headers of an executable say. The file is the user's, and may hold anything. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct binary {
    char loader[PATH_MAX];
    bool needs_mpi;     /* a library with "mpi" in its name */
    bool needs_cosched; /* and so may bring a libcosched of another release than the hook's */
    bool has_sanitizer;
    bool has_python; /* from 3.8 on */
};

/* Returns false unless it is a well-formed dynamic program for this kind of CPU. */
bool binary_read(int fd, struct binary *binary);
