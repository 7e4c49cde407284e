#include "pmix-hook/hook/effort.h"

#include "cosched/linux/clock.h"
#include "pmix-hook/descriptor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define REPORT_NS 50000000
#define RECONNECT_NS 1000000000
#define CONNECT_MS 10

/* A sleep ends late by its own length at most, which so stays a small share of the wait. */
#define SPIN_NS 500000
#define SLEEP_SHARE 16
#define LONGEST_SLEEP_NS 200000

static bool reporting;
static struct descriptor channel = {.fd = -1};
static struct wire_effort effort;
static int64_t began_ns, report_at_ns, cpu_at_leave_ns, waiting_since_ns;
static _Thread_local bool is_in_call;

static bool is_told_to_sleep(void)
{
    const char *manner = getenv("COSCHED_BALANCE");

    return manner && !strcmp(manner, "sleep");
}

bool effort_begin(int64_t now_ns)
{
    reporting = getenv("COSCHED_BALANCE");
    effort = (struct wire_effort){.header = wire_header(WIRE_EFFORT)};
    began_ns = now_ns;
    cpu_at_leave_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return reporting;
}

void effort_end(void)
{
    reporting = false;
    descriptor_close(&channel);
}

/* Elapsed time would count the turns of the rank that shares our CPU as our own. */
void effort_enter(int64_t now_ns, bool goes_on)
{
    is_in_call = reporting;
    if (!reporting || goes_on)
        return;
    effort.computed_ns += clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_at_leave_ns;
    waiting_since_ns = now_ns;
}

static void report(int64_t now_ns)
{
    int error = errno;

    effort.elapsed_ns = now_ns - began_ns;
    report_at_ns = now_ns + REPORT_NS;
    if ((!descriptor_is_open(&channel) && descriptor_connect(&channel, CONNECT_MS) < 0) ||
        (wire_send(channel.fd, &effort) < 0 && errno != EAGAIN)) {
        descriptor_close(&channel);
        report_at_ns = now_ns + RECONNECT_NS;
    }
    errno = error;
}

void effort_leave(int64_t now_ns, int64_t waited_ns, bool is_over)
{
    if (!reporting)
        return;
    effort.waited_ns += waited_ns;
    effort.calls += is_over;
    is_in_call = false;
    if (now_ns >= report_at_ns)
        report(now_ns);
    cpu_at_leave_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * MPI is told to call this as it polls. It hands over a shared CPU, but only a sleep leaves a
 * core to its other hardware thread.
 */
static intptr_t yield_call(const struct call *call)
{
    int64_t waited_ns = is_in_call ? clock_now() - waiting_since_ns : 0;
    int64_t sleep_ns = waited_ns / SLEEP_SHARE;

    if (waited_ns < SPIN_NS)
        return wrapper_pass_on(call);
    clock_nanosleep(
        CLOCK_MONOTONIC, 0,
        &(struct timespec){.tv_nsec = sleep_ns < LONGEST_SLEEP_NS ? sleep_ns : LONGEST_SLEEP_NS},
        NULL);
    return 0;
}

const struct wrapper effort_wrappers[] = {
    {{"sched_yield"}, yield_call, .is_wanted = is_told_to_sleep},
    {.run = NULL},
};
