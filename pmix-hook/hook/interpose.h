/*
 * Standing in for functions of MPI and PMIx. The hook links neither: it is preloaded into every
 * program of a step, and must suit whichever implementation each of them brings.
 */
#pragma once

#include "pmix-hook/next.h"

#include <dlfcn.h>

/* Before glibc 2.34, only a program that has libdl has these. */
#pragma weak dlclose
#pragma weak dlerror
#pragma weak dlopen
#pragma weak dlsym

/* For a program that finds a wrapper with no MPI behind it. Only MPI_SUCCESS is portable. */
#define NO_SUCH_FUNCTION 1

/* What a wrapper has found out so far. Starts as all zeros. */
struct next {
    void *_Atomic for_all;
    struct next_for_object *_Atomic objects;
};

void *interpose_find(struct next *next, const char *name, const void *caller);

/*
 * The definition of `name` that the code at `caller` would have reached without the hook, or NULL.
 * Modules that were opened with RTLD_LOCAL, as Python's are, may each have an MPI of their own.
 */
static inline void *interpose_next(struct next *next, const char *name, const void *caller)
{
    void *function = next->for_all;

    return function ? function : interpose_find(next, name, caller);
}

#define CALLER __builtin_return_address(0)
