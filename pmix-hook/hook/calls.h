/* MPI's calls that tell how a rank computes and waits. */
#pragma once

#include "pmix-hook/hook/wrapper.h"

/* The data of each is a struct mpi_function. */
extern const struct wrapper calls_wrappers[];
