/*
 * Divides the time of the thread that has called MPI_Init into computing and waiting, and finds its
 * collectives. The profile, the pace, the effort and a trial's count all hear of them from here.
 * What MPI calls from inside a call is a part of that call.
 */
#pragma once

#include "pmix-hook/hook/wrapper.h"

/* After the first MPI_Init, after each MPI's, and before the last MPI_Finalize. */
void follow_begin(void);
void follow_meet(const struct object *mpi);
void follow_end(void);

/* Makes a call of MPI-IO, which counts as computing. */
int follow_file_call(const struct call *call);

/* The wrappers of calls.h. */
intptr_t follow_wait(const struct call *call);
intptr_t follow_request(const struct call *call);
intptr_t follow_file_request(const struct call *call);
intptr_t follow_start(const struct call *call);
intptr_t follow_free(const struct call *call);
