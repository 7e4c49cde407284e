/*
 * Standing in for functions of MPI and PMIx. The hook links neither: it is preloaded into every
 * program of a step, and must suit whichever implementation each of them brings.
 *
 * A handle is a pointer in Open MPI and an int in MPICH. But none of these functions takes any but
 * integers and pointers, and a 64-bit ABI gives each such argument a word of its own. So passing on
 * words suits every function of every MPI.
 */
#pragma once

#include "cosched/linux/symbols.h"

_Static_assert(sizeof(uintptr_t) == 8, "an MPI_Offset must fit in one word");

#define FEW_WORDS 6
#define MOST_WORDS 12 /* of MPI_Sendrecv */

struct call {
    const struct wrapped *wrapped;
    uintptr_t words[MOST_WORDS];
};

/* A table of these ends with one that has no name. */
struct wrapper {
    const char *names[2]; /* of the function; the second may be NULL */
    intptr_t (*run)(const struct call *call);
    bool has_many_words; /* over FEW_WORDS; the others are on the stack, which may end there */
    void *data;
    bool (*is_wanted)(void); /* NULL for always; may be called before any constructor */
};

/* Fortran bindings and profilers call the second. */
#define MPI_NAMES(name)                                                                            \
    {                                                                                              \
        "MPI_" #name, "PMPI_" #name                                                                \
    }

/* One library's definition of a function. A process can have several MPIs, and tools above them. */
struct wrapped {
    const struct wrapper *wrapper;
    void *function;
    struct object library;
};

/* Makes the call that the program has meant. */
int wrapper_pass_on(const struct call *call);

/* A function that hands its calls to the wrapper, or NULL if there are none left. */
void *wrapper_add_entry(const struct wrapped *wrapped);

/* The one that was added for a function of this name and address, or NULL. */
void *wrapper_find_entry(const char *name, void *function);

bool wrapper_is_entry(const void *function);
