/*
 * Only the thread that has called MPI_Init is followed. As in mpi.c, each function is wrapped under
 * both its names, and its arguments are passed on as words; MPI_Sendrecv has twelve.
 */
#include "pmix-hook/hook/profile.h"

#include "pmix-hook/hook/effort.h"
#include "pmix-hook/hook/interpose.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BINS 48 /* powers of two */
#define WORDS(each)                                                                                \
    each(a), each(b), each(c), each(d), each(e), each(f), each(g), each(h), each(i), each(j),      \
        each(k), each(l)
#define DECLARED(name) uintptr_t name
#define PASSED(name) name
typedef int mpi_function(WORDS(DECLARED));

struct tally {
    const char *name;
    struct tally *next; /* among those that have been called */
    int64_t calls, waited_ns;
    int64_t sizes[BINS];
    struct {
        int64_t count, total_ns;
    } grains[BINS]; /* the computing before a call, since the last one that has a grain */
};

static _Thread_local bool following;
static struct tally *called;
static int64_t began_ns, left_ns, computed_ns, grain_ns;

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Bin N holds values below 2 to the N. */
static int bin_of(int64_t value)
{
    int bin = value > 0 ? 64 - __builtin_clzll(value) : 0;
    return bin < BINS ? bin : BINS - 1;
}

static int64_t enter(struct tally *tally, bool has_grain)
{
    int64_t entered_ns = now_ns();

    following = false; /* what MPI calls from here is a part of this call */
    effort_enter(entered_ns);
    computed_ns += entered_ns - left_ns;
    grain_ns += entered_ns - left_ns;
    if (has_grain) {
        tally->grains[bin_of(grain_ns)].count++;
        tally->grains[bin_of(grain_ns)].total_ns += grain_ns;
        grain_ns = 0;
    }
    if (!tally->calls++) {
        tally->next = called;
        called = tally;
    }
    return entered_ns;
}

static void leave(struct tally *tally, int64_t entered_ns, int count, uintptr_t type)
{
    static int (*type_size)(uintptr_t, int *);
    int size = 0;

    if (!type_size)
        type_size = (int (*)(uintptr_t, int *))interpose_next("PMPI_Type_size");
    if (count == 0 || (count > 0 && type_size && type_size(type, &size) == 0))
        tally->sizes[bin_of((int64_t)count * size)]++;
    left_ns = now_ns();
    tally->waited_ns += left_ns - entered_ns;
    effort_leave(left_ns);
    following = true;
}

#define WRAP_SYMBOL(symbol, tally, has_grain, count, type)                                         \
    INTERPOSED int symbol(WORDS(DECLARED))                                                         \
    {                                                                                              \
        static mpi_function *_Atomic next;                                                         \
        if (!next)                                                                                 \
            next = (mpi_function *)interpose_next(#symbol);                                        \
        if (!next)                                                                                 \
            return NO_SUCH_FUNCTION;                                                               \
        if (!following)                                                                            \
            return next(WORDS(PASSED));                                                            \
        int64_t entered_ns = enter(&(tally), has_grain);                                           \
        int result = next(WORDS(PASSED));                                                          \
        leave(&(tally), entered_ns, result == 0 ? (int)(count) : -1, type);                        \
        return result;                                                                             \
    }
#define WRAP(name, has_grain, count, type)                                                         \
    static struct tally tally_##name = {#name, .calls = 0};                                        \
    WRAP_SYMBOL(MPI_##name, tally_##name, has_grain, count, type)                                  \
    WRAP_SYMBOL(PMPI_##name, tally_##name, has_grain, count, type)

/* A size is taken only from arguments that are valid on every rank. */
#define SIZED(name, count, type) WRAP(name, true, count, type)
#define UNSIZED(name) WRAP(name, true, -1, 0)
#define WAITING(name) WRAP(name, false, -1, 0)

SIZED(Barrier, 0, 0)
SIZED(Allreduce, c, d)
SIZED(Allgather, e, f)
SIZED(Alltoall, e, f)
SIZED(Bcast, b, c)
SIZED(Reduce, c, d)
SIZED(Scan, c, d)
SIZED(Exscan, c, d)
SIZED(Reduce_scatter_block, c, d)
UNSIZED(Reduce_scatter)
UNSIZED(Allgatherv)
UNSIZED(Alltoallv)
UNSIZED(Alltoallw)
UNSIZED(Gather)
UNSIZED(Gatherv)
UNSIZED(Scatter)
UNSIZED(Scatterv)
UNSIZED(Neighbor_allgather)
UNSIZED(Neighbor_alltoall)
UNSIZED(Neighbor_alltoallv)

WAITING(Send)
WAITING(Ssend)
WAITING(Recv)
WAITING(Sendrecv)
WAITING(Sendrecv_replace)
WAITING(Probe)
WAITING(Wait)
WAITING(Waitall)
WAITING(Waitany)
WAITING(Waitsome)
WAITING(Win_fence)

void profile_begin(void)
{
    began_ns = left_ns = now_ns();
    following = effort_begin(began_ns) || getenv("COSCHED_PROFILE");
}

static long rank(void)
{
    static const char *const variables[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};

    for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
        const char *text = getenv(variables[i]);
        if (text)
            return strtol(text, NULL, 10);
    }
    return 0;
}

void profile_end(void)
{
    const char *folder = getenv("COSCHED_PROFILE");
    int64_t ended_ns = now_ns();
    char path[PATH_MAX];

    if (following)
        effort_end();
    if (!following || !folder)
        return;
    following = false;
    snprintf(path, sizeof(path), "%s/rank-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return;

    for (const struct tally *tally = called; tally; tally = tally->next) {
        fprintf(file, "call %s %" PRId64 " %" PRId64 "\n", tally->name, tally->calls,
                tally->waited_ns);
        for (int bin = 0; bin < BINS; bin++) {
            if (tally->sizes[bin])
                fprintf(file, "size %s %d %" PRId64 "\n", tally->name, bin, tally->sizes[bin]);
            if (tally->grains[bin].count)
                fprintf(file, "grain %s %d %" PRId64 " %" PRId64 "\n", tally->name, bin,
                        tally->grains[bin].count, tally->grains[bin].total_ns);
        }
    }
    int64_t computing_ns = computed_ns + ended_ns - left_ns;
    fprintf(file, "rank - %ld %" PRId64 " %" PRId64 "\n", rank(), computing_ns,
            ended_ns - began_ns - computing_ns);
    fclose(file);
}
