/*
 * witness spin|doze SECONDS
 *
 * Prints "HOST FIRST LAST" for each whole span in which it was real-time: the first and the last
 * CLOCK_REALTIME, in nanoseconds, at which it saw that. On a busy machine it may not run in a
 * window at all, so a long gap ends a span too. A short dip is a rescue, and ends none.
 */
#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LONG_GAP_NS 40000000
#define LONG_DIP_NS 8000000

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool is_realtime(void)
{
    int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    return policy == SCHED_FIFO || policy == SCHED_RR;
}

int main(int argc, char **argv)
{
    char host[64] = "";
    int64_t first_ns = 0, last_ns = is_realtime() ? now_ns(CLOCK_REALTIME) : 0;

    if (argc != 3)
        return fputs("Usage: witness spin|doze SECONDS\n", stderr), 2;
    bool dozes = !strcmp(argv[1], "doze"), was = true;
    int64_t end_ns = now_ns(CLOCK_MONOTONIC) + (int64_t)(strtod(argv[2], NULL) * 1e9);

    gethostname(host, sizeof(host) - 1);
    while (now_ns(CLOCK_MONOTONIC) < end_ns) {
        /* Only what lies between two readings of the clock is known to fall into the span. */
        int64_t before_ns = now_ns(CLOCK_REALTIME);
        bool is = is_realtime();
        int64_t after_ns = now_ns(CLOCK_REALTIME);

        if (last_ns && after_ns - last_ns >= (was && is ? LONG_GAP_NS : LONG_DIP_NS)) {
            if (first_ns)
                dprintf(STDOUT_FILENO, "%s %" PRId64 " %" PRId64 "\n", host, first_ns, last_ns);
            last_ns = 0;
        }
        if (is && last_ns)
            last_ns = before_ns;
        else if (is && after_ns - before_ns < LONG_DIP_NS) /* or that was before the window */
            first_ns = last_ns = after_ns;
        was = is;
        if (dozes)
            usleep(500);
    }
    return 0;
}
