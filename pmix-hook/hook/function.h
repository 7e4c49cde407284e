/* What the hook knows about one of MPI's functions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TALLY_BINS 48 /* powers of two */

/* A function's sums, for cosched profile. */
struct tally {
    const struct mpi_function *next; /* among those that have been called */
    bool is_listed;
    int64_t calls, waited_ns;
    int64_t sizes[TALLY_BINS];
    struct {
        int64_t count, total_ns;
    } grains[TALLY_BINS];
};

/* A place is that of an argument, from 1, or 0 if the function has none such. */
struct mpi_function {
    const char *name;
    struct tally *tally;
    bool is_collective, is_persistent, has_large_count;
    bool sends_nothing;
    uint8_t count_place;    /* followed by the type's */
    uint8_t requests_place; /* of a pointer to one, or to as many as the first argument says */
    bool has_many_requests;
    uint8_t success_place; /* of a poll's pointer to an int, which is then positive */
};
