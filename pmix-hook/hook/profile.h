/* cosched profile: how long a rank computes between its collectives, and how long it waits. */
#pragma once

#include "pmix-hook/hook/function.h"

/* Returns false unless $COSCHED_PROFILE names a folder, and the others then do nothing. */
bool profile_begin(void);
void profile_end(int64_t rank, int64_t computed_ns, int64_t waited_ns);

/* At the start and the end of a stretch of computing. */
void profile_leave(void);
void profile_note_computing(int64_t elapsed_ns);

void profile_add_io(int64_t elapsed_ns);
void profile_add_call(const struct mpi_function *function, int64_t bytes); /* or -1 */
void profile_add_waiting(const struct mpi_function *function, int64_t waited_ns);
void profile_add_grain(const struct mpi_function *function, int64_t grain_ns);
