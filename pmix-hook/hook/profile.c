/*
 * Only the thread that has called MPI_Init is followed. As in mpi.c, each function is wrapped under
 * both its names, and its arguments are passed on as words; MPI_Sendrecv has twelve.
 */
#include "pmix-hook/hook/profile.h"

#include "cosched/linux/clock.h"
#include "pmix-hook/hook/effort.h"
#include "pmix-hook/hook/interpose.h"
#include "pmix-hook/lib/phase.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LEAST_SLEEP_NS 100000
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

static _Thread_local bool following, counting;
static bool profiling;
static struct tally *called;
static int64_t began_ns, left_ns, computed_ns, grain_ns;
static int64_t cpu_at_leave_ns, io_ns;
static int64_t file_call_ns; /* when it began */

/* Bin N holds values below 2 to the N. */
static int bin_of(int64_t value)
{
    int bin = value > 0 ? 64 - __builtin_clzll(value) : 0;
    return bin < BINS ? bin : BINS - 1;
}

/* And not merely been pre-empted, since this was last asked. */
static bool has_slept(void)
{
    static long sleeps;
    long before = sleeps;
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    sleeps = usage.ru_nvcsw;
    return sleeps != before;
}

/* A rank that sleeps, as it does for I/O, does not mind the noise. */
static void note_sleep(int64_t elapsed_ns)
{
    int64_t slept_ns = profiling && elapsed_ns > LEAST_SLEEP_NS
                           ? elapsed_ns - (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_at_leave_ns)
                           : 0;

    if (slept_ns >= LEAST_SLEEP_NS && has_slept())
        io_ns += slept_ns;
}

static void note_leaving(void)
{
    if (profiling)
        cpu_at_leave_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    left_ns = clock_now();
}

static void note_computing(int64_t now_ns)
{
    computed_ns += now_ns - left_ns;
    grain_ns += now_ns - left_ns;
    note_sleep(now_ns - left_ns);
}

bool profile_enter_file_call(void)
{
    if (!following || !profiling)
        return false;
    following = false;
    note_computing(file_call_ns = clock_now());
    return true;
}

void profile_leave_file_call(void)
{
    note_leaving();
    computed_ns += left_ns - file_call_ns;
    grain_ns += left_ns - file_call_ns;
    io_ns += left_ns - file_call_ns;
    following = true;
}

static int64_t enter(struct tally *tally, bool has_grain)
{
    int64_t entered_ns = clock_now();

    following = false; /* what MPI calls from here is a part of this call */
    effort_enter(entered_ns);
    note_computing(entered_ns);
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

static void leave(struct tally *tally, int64_t entered_ns, int count, uintptr_t type,
                  void *function)
{
    static struct next found;
    int (*type_size)(uintptr_t, int *) =
        count > 0 ? (int (*)(uintptr_t, int *))interpose_next(&found, "PMPI_Type_size", function)
                  : NULL;
    int size = 0;

    if (count == 0 || (count > 0 && type_size && type_size(type, &size) == 0))
        tally->sizes[bin_of((int64_t)count * size)]++;
    note_leaving();
    tally->waited_ns += left_ns - entered_ns;
    effort_leave(left_ns);
    following = true;
}

#define WRAP_SYMBOL(symbol, tally, has_grain, count, type)                                         \
    INTERPOSED int symbol(WORDS(DECLARED))                                                         \
    {                                                                                              \
        static struct next found;                                                                  \
        mpi_function *next = (mpi_function *)interpose_next(&found, #symbol, CALLER);              \
        if (!next)                                                                                 \
            return NO_SUCH_FUNCTION;                                                               \
        if (!following && !counting)                                                               \
            return next(WORDS(PASSED));                                                            \
        bool follows = following, counts = counting;                                               \
        int64_t entered_ns = follows ? enter(&(tally), has_grain) : 0;                             \
        counting = false;                                                                          \
        int result = next(WORDS(PASSED));                                                          \
        counting = counts;                                                                         \
        if (counts && (has_grain))                                                                 \
            cosched_count_collective();                                                            \
        if (follows)                                                                               \
            leave(&(tally), entered_ns, result == 0 ? (int)(count) : -1, type, (void *)next);      \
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
    profiling = getenv("COSCHED_PROFILE");
    counting = getenv("COSCHED_TRIAL");
    has_slept();
    note_leaving();
    began_ns = left_ns;
    following = effort_begin(began_ns) || profiling;
}

/* As text, since new glibc gives strtol() a name that others lack. */
static const char *rank(void)
{
    static const char *const variables[] = {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};

    for (size_t i = 0; i < sizeof(variables) / sizeof(*variables); i++) {
        const char *text = getenv(variables[i]);
        if (text && *text && !text[strspn(text, "0123456789")])
            return text;
    }
    return "0";
}

void profile_end(void)
{
    const char *folder = getenv("COSCHED_PROFILE");
    int64_t ended_ns = clock_now();
    char path[PATH_MAX];

    if (following)
        effort_end();
    if (!following || !folder)
        return;
    following = false;
    note_computing(ended_ns);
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
    fprintf(file, "rank - %s %" PRId64 " %" PRId64 " %" PRId64 "\n", rank(), computed_ns,
            ended_ns - began_ns - computed_ns, io_ns);
    fclose(file);
}
