/*
 * A user's own preloaded library. It prints how the process runs at moments deep inside MPI: as
 * MPI_Init starts the first thread, as data reach a file, as MPI_Finalize joins a thread, and
 * some time after the last of them.
 */
#include "level.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static bool has_thread, has_written;
static pthread_t ucx_thread; /* where MPI is linked with UCX, it begins and ends outside MPI */

static void report(const char *moment)
{
    dprintf(STDOUT_FILENO, "%s:%s\n", moment, level_now());
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*body)(void *), void *arg)
{
    Dl_info library;
    bool for_ucx = dladdr(__builtin_return_address(0), &library) &&
                   strstr(library.dli_fname, "/libucs.") && !ucx_thread;

    if (!has_thread && !for_ucx)
        report("init");
    has_thread |= !for_ucx;
    int error = NEXT(pthread_create)(thread, attr, body, arg);
    if (for_ucx)
        ucx_thread = *thread;
    return error;
}

int pthread_join(pthread_t thread, void **result)
{
    if (has_written && thread != ucx_thread) {
        usleep(50000); /* lest lingering after the last file call should pass for detaching */
        report("finalize");
    }
    return NEXT(pthread_join)(thread, result);
}

ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
    has_written = true;
    report("write");
    return NEXT(pwrite)(fd, buffer, size, offset);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    has_written = true;
    report("write");
    return NEXT(pwritev)(fd, parts, count, offset);
}

__attribute__((destructor)) static void at_exit(void)
{
    if (has_written) {
        usleep(100000);
        report("exit");
    }
}
