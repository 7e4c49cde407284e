#include "pmix-hook/hook/pace.h"

#include "cosched/linux/clock.h"
#include "pmix-hook/descriptor.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_INTERVAL_NS NS_PER_S
#define LONGEST_INTERVAL_NS (64 * NS_PER_S)
#define PATIENCE_MS 10

static bool reporting;
static struct descriptor channel = {.fd = -1};
static struct totals {
    int64_t rank, began_ns, waits;
    struct {
        int64_t count, total_ns; /* a float would stop growing */
    } grains[NOISE_GRAINS];
} totals;
static int64_t report_at_ns, interval_ns;
static int unanswered;

/* Nothing in an answer matters. Returns false if the daemon has hung up. */
static bool drop_answers(void)
{
    struct wire_process answer;
    ssize_t got;

    while ((got = recv(channel.fd, &answer, sizeof(answer), MSG_DONTWAIT)) > 0)
        unanswered--;
    return got < 0 && errno == EAGAIN;
}

static bool deliver(const struct wire_pace *pace)
{
    if (descriptor_is_open(&channel) && drop_answers() && wire_send(channel.fd, pace) == 0)
        return true;
    descriptor_close(&channel);
    unanswered = 0;
    return descriptor_connect(&channel, PATIENCE_MS) == 0 && wire_send(channel.fd, pace) == 0;
}

/*
 * A node's ranks all report at once, and to wait for the answers would be noise of our own. Only
 * the last is awaited, since the daemon drops the request of a process that has ended.
 */
static void report(int64_t now_ns, int64_t computed_ns, bool is_last)
{
    struct wire_pace pace = {wire_header(WIRE_PACE), totals.rank, now_ns - totals.began_ns,
                             computed_ns, .waits = totals.waits};
    struct wire_process answer;
    int error = errno;

    for (int i = 0; i < NOISE_GRAINS; i++)
        pace.grains[i] = (struct noise_grain){(float)totals.grains[i].count,
                                              (float)totals.grains[i].total_ns / NS_PER_S};
    unanswered = deliver(&pace) ? unanswered + 1 : 0;
    while (is_last && unanswered > 0 && wire_receive(channel.fd, &answer, sizeof(answer)) == 0)
        unanswered--;
    errno = error;
}

bool pace_begin(int64_t now_ns, int64_t rank)
{
    reporting = getenv("COSCHED_PACE");
    totals = (struct totals){.rank = rank, .began_ns = now_ns};
    interval_ns = FIRST_INTERVAL_NS;
    report_at_ns = now_ns + interval_ns;
    if (reporting)
        report(now_ns, 0, false);
    return reporting;
}

/* The connection stays, for a daemon that is late. */
void pace_end(int64_t now_ns, int64_t computed_ns)
{
    if (reporting)
        report(now_ns, computed_ns, true);
    reporting = false;
}

void pace_add_grain(int64_t grain_ns)
{
    int bin = (63 - __builtin_clzll(grain_ns / 1000 | 1)) / 2;

    bin = bin < NOISE_GRAINS ? bin : NOISE_GRAINS - 1;
    totals.grains[bin].count++;
    totals.grains[bin].total_ns += grain_ns;
}

void pace_add_wait(void)
{
    totals.waits++;
}

void pace_leave(int64_t now_ns, int64_t computed_ns)
{
    if (!reporting || now_ns < report_at_ns)
        return;
    interval_ns = interval_ns < LONGEST_INTERVAL_NS ? 2 * interval_ns : interval_ns;
    report_at_ns = now_ns + interval_ns;
    report(now_ns, computed_ns, false);
}
