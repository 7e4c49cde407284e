#include "pmix-hook/hook/mpi.h"

#include "pmix-hook/cosched.h"
#include "pmix-hook/hook/follow.h"
#include "pmix-hook/hook/linger.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static bool io_auto;

/* Sessions, and MPIs side by side, that have begun and not ended. */
static atomic_int users;

__attribute__((constructor)) static void initialize(void)
{
    const char *mode = getenv("COSCHED_IO");
    io_auto = mode && strcmp(mode, "auto") == 0;
}

static intptr_t file_call(const struct call *call)
{
    if (io_auto)
        linger_enter();
    int result = follow_file_call(call);
    if (io_auto)
        linger_leave();
    return result;
}

/* A tool's function calls MPI's, and only the outer of the two counts. */
static _Thread_local bool nested;

static int outer_call(const struct call *call, bool is_last)
{
    if (io_auto)
        cosched_detach();
    if (is_last)
        linger_end();
    nested = true;
    int result = wrapper_pass_on(call);
    nested = false;
    if (io_auto)
        cosched_attach();
    return result;
}

static intptr_t init_call(const struct call *call)
{
    static _Thread_local const struct wrapped *innermost;

    innermost = call->wrapped;
    if (nested)
        return wrapper_pass_on(call);
    int result = outer_call(call, false);
    if (result != 0)
        return result;
    if (!users++)
        follow_begin();
    follow_meet(&innermost->library);
    return result;
}

static intptr_t finalize_call(const struct call *call)
{
    if (nested)
        return wrapper_pass_on(call);
    bool is_last = users > 0 && !--users;
    if (is_last)
        follow_end();
    return outer_call(call, is_last);
}

#define WRAP(name, wrapper)                                                                        \
    {                                                                                              \
        MPI_NAMES(name), .run = (wrapper)                                                          \
    }
#define WRAP_FILE(name) WRAP(File_##name, file_call)

/* Reading and writing, each also with MPI 4's large counts. */
#define WRAP_BOTH_WAYS(suffix) WRAP_FILE(read##suffix), WRAP_FILE(write##suffix)
#define WRAP_TRANSFER(suffix) WRAP_BOTH_WAYS(suffix), WRAP_BOTH_WAYS(suffix##_c)
#define WRAP_COLLECTIVE(suffix)                                                                    \
    WRAP_TRANSFER(suffix), WRAP_TRANSFER(suffix##_begin), WRAP_BOTH_WAYS(suffix##_end)

const struct wrapper mpi_wrappers[] = {
    WRAP(Init, init_call),
    WRAP(Init_thread, init_call),
    WRAP(Finalize, finalize_call),
    WRAP(Session_init, init_call),
    WRAP(Session_finalize, finalize_call),

    WRAP_FILE(open),
    WRAP_FILE(close),
    WRAP_FILE(delete),
    WRAP_FILE(sync),
    WRAP_FILE(preallocate),
    WRAP_FILE(get_size),
    WRAP_FILE(set_size),
    WRAP_FILE(set_view),
    WRAP_FILE(set_info),
    WRAP_FILE(set_atomicity),
    WRAP_FILE(seek),
    WRAP_FILE(seek_shared),
    WRAP_FILE(get_position_shared),

    WRAP_TRANSFER(),
    WRAP_TRANSFER(_at),
    WRAP_TRANSFER(_shared),
    WRAP_COLLECTIVE(_all),
    WRAP_COLLECTIVE(_at_all),
    WRAP_COLLECTIVE(_ordered),
    {.run = NULL},
};
