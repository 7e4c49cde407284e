/*
 * daemon-noise: stands in for a node's system daemons.
 *
 * Bursts of work fall due at random instants, whether or not the last one is done, and each takes a
 * fixed amount of CPU time. So work piles up while a job keeps this process waiting, as a real
 * daemon's does. The report tells how much got done: starving the noise is not absorbing it.
 */

#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NS_PER_S INT64_C(1000000000)

struct options {
    double seconds, hertz, burst_ms, seed;
    bool bursts;
};

/* A Poisson process on CLOCK_MONOTONIC. */
struct arrivals {
    unsigned short random[3];
    double mean_gap_ns;
    int64_t next_ns;
};

static const char usage[] =
    "Usage: daemon-noise [--seconds=10] [--hertz=16] [--burst-ms=2.5] [--seed=1] [--bursts]\n"
    "Prints 'ready', makes noise until the time is up or SIGTERM comes, and then prints\n"
    "'due_ns=N done_ns=N': the CPU time that fell due, and how much of it was spent.\n"
    "With --bursts, each burst has a line before that: when it fell due and when it was done\n"
    "(0 for never), in nanoseconds on CLOCK_REALTIME.\n";

static volatile sig_atomic_t terminated;

static void on_sigterm(int number)
{
    (void)number;
    terminated = 1;
}

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"seconds", required_argument, NULL, 0},  {"hertz", required_argument, NULL, 0},
        {"burst-ms", required_argument, NULL, 0}, {"seed", required_argument, NULL, 0},
        {"bursts", no_argument, NULL, 0},         {0},
    };
    double *const values[] = {&options->seconds, &options->hertz, &options->burst_ms,
                              &options->seed};
    const double min = 0.001, max = 1e6;
    int found, index;

    while ((found = getopt_long(argc, argv, "", known, &index)) == 0) {
        if (known[index].has_arg == no_argument) {
            options->bursts = true;
            continue;
        }

        char *end;
        double value = strtod(optarg, &end);

        if (*end != '\0' || !(value >= min && value <= max)) {
            fprintf(stderr, "daemon-noise: --%s needs a number from %g to %g, not '%s'\n",
                    known[index].name, min, max, optarg);
            return false;
        }
        *values[index] = value;
    }
    return found == -1 && optind == argc;
}

static void advance(struct arrivals *arrivals)
{
    arrivals->next_ns += (int64_t)(-log(1 - erand48(arrivals->random)) * arrivals->mean_gap_ns);
}

static struct arrivals start_arrivals(const struct options *options, int64_t start_ns)
{
    /* Neighbouring seeds must not give related streams, or the nodes' bursts would line up. */
    uint64_t mixed = (uint64_t)options->seed * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ (mixed >> 31)) * UINT64_C(0xbf58476d1ce4e5b9);
    struct arrivals arrivals = {
        .random = {mixed >> 16, mixed >> 32, mixed >> 48},
        .mean_gap_ns = NS_PER_S / options->hertz,
        .next_ns = start_ns,
    };

    advance(&arrivals);
    return arrivals;
}

static bool is_over(int64_t end_ns)
{
    return terminated || now_ns(CLOCK_MONOTONIC) >= end_ns;
}

static void sleep_until(int64_t monotonic_ns)
{
    struct timespec until = {monotonic_ns / NS_PER_S, monotonic_ns % NS_PER_S};

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

/* Returns the CPU time spent, which falls short of burst_ns only if the run is over. */
static int64_t burn(int64_t burst_ns, int64_t end_ns)
{
    int64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t spent_ns = 0;

    while (spent_ns < burst_ns && !is_over(end_ns))
        spent_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return spent_ns < burst_ns ? spent_ns : burst_ns;
}

int main(int argc, char **argv)
{
    struct options options = {.seconds = 10, .hertz = 16, .burst_ms = 2.5, .seed = 1};

    if (!parse_options(argc, argv, &options)) {
        fputs(usage, stderr);
        return 2;
    }
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_sigterm}, NULL);
    puts("ready");
    fflush(stdout);

    int64_t burst_ns = (int64_t)(options.burst_ms * 1e6);
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    int64_t end_ns = start_ns + (int64_t)(options.seconds * NS_PER_S);
    struct arrivals arrivals = start_arrivals(&options, start_ns);
    int64_t to_realtime_ns = now_ns(CLOCK_REALTIME) - start_ns;
    int64_t due_ns = 0, done_ns = 0;

    /* Once the run is over, the loop goes on to count the bursts that had piled up. */
    for (;; advance(&arrivals)) {
        if (!terminated)
            sleep_until(arrivals.next_ns < end_ns ? arrivals.next_ns : end_ns);
        if (arrivals.next_ns >= end_ns || arrivals.next_ns > now_ns(CLOCK_MONOTONIC))
            break;

        int64_t spent_ns = burn(burst_ns, end_ns);
        due_ns += burst_ns;
        done_ns += spent_ns;
        if (options.bursts)
            printf("%" PRId64 " %" PRId64 "\n", arrivals.next_ns + to_realtime_ns,
                   spent_ns == burst_ns ? now_ns(CLOCK_MONOTONIC) + to_realtime_ns : 0);
    }
    printf("due_ns=%" PRId64 " done_ns=%" PRId64 "\n", due_ns, done_ns);
    return 0;
}
