/*
 * Standing in for another library's function. Our preloaded libraries need no library but libc, for
 * a program with an older glibc of its own could get the node's libdl. So dlsym() may be missing.
 */
#pragma once

#define INTERPOSED __attribute__((visibility("default")))

/* The first definition in an object that was loaded after ours, or NULL. Keeps it in `cache`. */
void *next_function(const char *name, void *_Atomic *cache);

#define NEXT(name, cache) ((__typeof__(name) *)next_function(#name, cache))
