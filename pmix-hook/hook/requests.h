/* The followed thread's requests that stand for a collective or for MPI-IO. */
#pragma once

#include "cosched/linux/symbols.h"
#include "pmix-hook/hook/function.h"

struct request {
    uintptr_t handle;
    const struct mpi_function *maker;
    int64_t bytes; /* or -1 */
    bool is_active;
    uint64_t named_by; /* the number of the last wait that has */
};

/* What a wait is for. */
struct awaited {
    const struct mpi_function *collective; /* the maker of the first, or NULL */
    bool has_file;
};

/* Is due for each MPI, once that has been initialized. */
void requests_learn_handles(const struct object *mpi);

/* These return NULL if there is no room, or no such request. */
struct request *requests_add(const void *handle, const struct mpi_function *maker);
struct request *requests_find(const void *handles, int index);
void requests_remove(struct request *request);

/* Before a wait, which may overwrite the handles, and after one that has succeeded. */
struct awaited requests_name(const void *handles, int count);
void requests_end_named(void);
