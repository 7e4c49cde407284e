/*
 * io=auto: MPI's blocking file calls, and its start and end, run detached.
 *
 * Each function is wrapped under its MPI_ name and under its PMPI_ name, which is the one that
 * Fortran bindings call. A profiler that stands between the two still sees every call.
 */
#include "pmix-hook/cosched.h"
#include "pmix-hook/hook/events.h"
#include "pmix-hook/hook/interpose.h"
#include "pmix-hook/hook/linger.h"
#include "pmix-hook/hook/profile.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/*
 * A handle is a pointer in Open MPI and an int in MPICH. But none of these functions takes more
 * than six arguments, or any but integers and pointers, and a 64-bit ABI gives each such argument
 * a word of its own. So passing on six words suits every function of every MPI.
 */
_Static_assert(sizeof(uintptr_t) == 8, "an MPI_Offset must fit in one word");
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define ARGUMENTS a, b, c, d, e, f
typedef int mpi_function(PARAMETERS);

static bool io_auto;

/* Sessions, and MPIs side by side, that have begun and not ended. */
static atomic_int users;

__attribute__((constructor)) static void initialize(void)
{
    const char *mode = getenv("COSCHED_IO");
    io_auto = mode && strcmp(mode, "auto") == 0;
}

static int file_call(PARAMETERS, mpi_function *next)
{
    bool profiled = profile_enter_file_call();

    if (io_auto)
        linger_enter();
    int result = next(ARGUMENTS);
    if (io_auto)
        linger_leave();
    if (profiled)
        profile_leave_file_call();
    return result;
}

static int single_call(PARAMETERS, mpi_function *next)
{
    if (!io_auto)
        return next(ARGUMENTS);
    cosched_detach();
    int result = next(ARGUMENTS);
    cosched_attach();
    return result;
}

/* With libpmix linked ahead of the hook, this is our only chance to learn that PMIx is up. */
static int init_call(PARAMETERS, mpi_function *next)
{
    int result = single_call(ARGUMENTS, next);
    if (result == 0 && events_listen)
        events_listen((void *)next);
    if (result == 0 && !users++)
        profile_begin();
    return result;
}

static int finalize_call(PARAMETERS, mpi_function *next)
{
    if (users > 0 && !--users)
        profile_end();
    return single_call(ARGUMENTS, next);
}

#define WRAP_SYMBOL(symbol, call)                                                                  \
    INTERPOSED int symbol(PARAMETERS)                                                              \
    {                                                                                              \
        static struct next found;                                                                  \
        mpi_function *next = (mpi_function *)interpose_next(&found, #symbol, CALLER);              \
        return next ? call(ARGUMENTS, next) : NO_SUCH_FUNCTION;                                    \
    }
#define WRAP(name, call) WRAP_SYMBOL(MPI_##name, call) WRAP_SYMBOL(PMPI_##name, call)
#define WRAP_FILE(name) WRAP(File_##name, file_call)

/* Reading and writing, each also with MPI 4's large counts. */
#define WRAP_BOTH_WAYS(suffix) WRAP_FILE(read##suffix) WRAP_FILE(write##suffix)
#define WRAP_TRANSFER(suffix) WRAP_BOTH_WAYS(suffix) WRAP_BOTH_WAYS(suffix##_c)
#define WRAP_COLLECTIVE(suffix)                                                                    \
    WRAP_TRANSFER(suffix) WRAP_TRANSFER(suffix##_begin) WRAP_BOTH_WAYS(suffix##_end)

WRAP(Init, init_call)
WRAP(Init_thread, init_call)
WRAP(Finalize, finalize_call)
WRAP(Session_init, init_call)
WRAP(Session_finalize, finalize_call)

WRAP_FILE(open)
WRAP_FILE(close)
WRAP_FILE(delete)
WRAP_FILE(sync)
WRAP_FILE(preallocate)
WRAP_FILE(get_size)
WRAP_FILE(set_size)
WRAP_FILE(set_view)
WRAP_FILE(set_info)
WRAP_FILE(set_atomicity)
WRAP_FILE(seek)
WRAP_FILE(seek_shared)
WRAP_FILE(get_position_shared)

WRAP_TRANSFER()
WRAP_TRANSFER(_at)
WRAP_TRANSFER(_shared)
WRAP_COLLECTIVE(_all)
WRAP_COLLECTIVE(_at_all)
WRAP_COLLECTIVE(_ordered)
