/* What an execve() is about to run. Only for the task, which reads it with the user's rights. */
#pragma once

#include "spank/binary.h"

struct program {
    struct binary binary; /* a script's interpreter */
    bool is_python;       /* and sure to import a sitecustomize from PYTHONPATH */
    bool is_indirect;     /* env or sh runs first, and only to execute it */
};

/*
 * Returns false if it cannot tell, and for a program that gains privileges. `search_path` is the
 * value of PATH, or NULL.
 */
bool program_read(const char *path, char *const words[], const char *search_path,
                  struct program *program);
