/*
 * Standing in for functions of MPI and PMIx. The hook links neither: it is preloaded into every
 * program of a step, and must suit whichever implementation each of them brings.
 */
#pragma once

#define INTERPOSED __attribute__((visibility("default")))

/* For a program that finds a wrapper with no MPI behind it. Only MPI_SUCCESS is portable. */
#define NO_SUCH_FUNCTION 1

/* The definition of `name` that the hook hides, or NULL. Slow; the result stays valid. */
void *interpose_next(const char *name);
