#include "pmix-hook/hook/profile.h"

#include "cosched/linux/clock.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define LEAST_SLEEP_NS 100000

static bool profiling;
static const struct mpi_function *called;
static int64_t cpu_at_leave_ns, io_ns;

/* Bin N holds values below 2 to the N. */
static int bin_of(int64_t value)
{
    int bin = value > 0 ? 64 - __builtin_clzll(value) : 0;
    return bin < TALLY_BINS ? bin : TALLY_BINS - 1;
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
void profile_note_computing(int64_t elapsed_ns)
{
    int64_t slept_ns = profiling && elapsed_ns > LEAST_SLEEP_NS
                           ? elapsed_ns - (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_at_leave_ns)
                           : 0;

    if (slept_ns >= LEAST_SLEEP_NS && has_slept())
        io_ns += slept_ns;
}

void profile_leave(void)
{
    if (profiling)
        cpu_at_leave_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

void profile_add_io(int64_t elapsed_ns)
{
    io_ns += elapsed_ns;
}

static struct tally *tally_of(const struct mpi_function *function)
{
    if (!function->tally->is_listed) {
        function->tally->is_listed = true;
        function->tally->next = called;
        called = function;
    }
    return function->tally;
}

void profile_add_call(const struct mpi_function *function, int64_t bytes)
{
    if (!profiling)
        return;
    tally_of(function)->calls++;
    if (bytes >= 0)
        tally_of(function)->sizes[bin_of(bytes)]++;
}

void profile_add_waiting(const struct mpi_function *function, int64_t waited_ns)
{
    if (profiling)
        tally_of(function)->waited_ns += waited_ns;
}

void profile_add_grain(const struct mpi_function *function, int64_t grain_ns)
{
    if (!profiling)
        return;
    tally_of(function)->grains[bin_of(grain_ns)].count++;
    tally_of(function)->grains[bin_of(grain_ns)].total_ns += grain_ns;
}

bool profile_begin(void)
{
    profiling = getenv("COSCHED_PROFILE");
    io_ns = 0;
    has_slept();
    return profiling;
}

static void print_tally(FILE *file, const char *name, const struct tally *tally)
{
    fprintf(file, "call %s %" PRId64 " %" PRId64 "\n", name, tally->calls, tally->waited_ns);
    for (int bin = 0; bin < TALLY_BINS; bin++) {
        if (tally->sizes[bin])
            fprintf(file, "size %s %d %" PRId64 "\n", name, bin, tally->sizes[bin]);
        if (tally->grains[bin].count)
            fprintf(file, "grain %s %d %" PRId64 " %" PRId64 "\n", name, bin,
                    tally->grains[bin].count, tally->grains[bin].total_ns);
    }
}

void profile_end(int64_t rank, int64_t computed_ns, int64_t waited_ns)
{
    const char *folder = getenv("COSCHED_PROFILE");
    char path[PATH_MAX];

    if (!profiling || !folder)
        return;
    snprintf(path, sizeof(path), "%s/rank-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return;

    for (const struct mpi_function *function = called; function; function = function->tally->next)
        print_tally(file, function->name, function->tally);
    fprintf(file, "rank - %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", rank, computed_ns,
            waited_ns, io_ns);
    fclose(file);
}
