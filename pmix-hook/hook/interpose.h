/*
 * Standing in for functions of MPI and PMIx. The hook links neither: it is preloaded into every
 * program of a step, and must suit whichever implementation each of them brings.
 */
#pragma once

#define INTERPOSED __attribute__((visibility("default")))

/* The definition of `name` that the hook hides, or NULL. Slow; the result stays valid. */
void *interpose_next(const char *name);
