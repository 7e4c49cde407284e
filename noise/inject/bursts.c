#include "noise/inject/bursts.h"

#include "cosched/core/cpus.h"
#include "noise/node.h"
#include "noise/random.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/prctl.h>

#define SHORT_BURST_NS NS_PER_MS /* in a longer one the hidden cost of waking is negligible */
#define HARD_CREDIT_NS NS_PER_S  /* over which its share is averaged */

/*
 * In grid time, and a function of that alone, so that aligned nodes agree whenever they start.
 * Poisson arrivals have no memory, so each stretch of time can have a stream of its own.
 */
struct arrivals {
    const struct burner *burner;
    int64_t stretch;
    uint64_t random;
    int64_t at_ns;
};

static int64_t next_arrival(struct arrivals *arrivals)
{
    const struct plan *plan = arrivals->burner->plan;
    int64_t gap_ns = plan->signature.gap_ns, stretch_ns = gap_ns > NS_PER_S ? gap_ns : NS_PER_S;
    uint64_t seed = random_stream(plan->seed, arrivals->burner->stream);
    int64_t start_ns = plan->start_ns + plan->to_grid_ns;

    if (!arrivals->at_ns && !plan->signature.poisson)
        arrivals->at_ns = (start_ns / gap_ns - 1) * gap_ns +
                          (plan->aligned ? 0 : (int64_t)(seed % (uint64_t)gap_ns));
    do {
        if (!plan->signature.poisson) {
            arrivals->at_ns += gap_ns;
            continue;
        }
        arrivals->at_ns += (int64_t)random_exponential(&arrivals->random, (double)gap_ns);
        while (!arrivals->stretch || arrivals->at_ns >= (arrivals->stretch + 1) * stretch_ns) {
            arrivals->stretch = arrivals->stretch ? arrivals->stretch + 1 : start_ns / stretch_ns;
            arrivals->random = random_stream(seed, arrivals->stretch);
            arrivals->at_ns = arrivals->stretch * stretch_ns +
                              (int64_t)random_exponential(&arrivals->random, (double)gap_ns);
        }
    } while (arrivals->at_ns < start_ns);
    return arrivals->at_ns - plan->to_grid_ns;
}

static void sleep_until(int64_t monotonic_ns)
{
    struct timespec until = clock_timespec(monotonic_ns);

    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

/* Its user can move it, and must not gain priority on other CPUs that way. */
static bool stay_on(int cpu)
{
    cpu_set_t only = cpus_of_one(cpu);

    return sched_getcpu() == cpu || sched_setaffinity(0, sizeof(only), &only) == 0;
}

static void log_burst(const struct plan *plan, int64_t due_ns, int64_t done_ns)
{
    if (plan->log)
        fprintf(plan->log, "%" PRId64 " %" PRId64 "\n", due_ns + plan->to_grid_ns,
                done_ns ? done_ns + plan->to_grid_ns : 0);
}

void *burner_run(void *argument)
{
    struct burner *burner = argument;
    struct plan *plan = burner->plan;
    struct arrivals arrivals = {.burner = burner};
    int64_t solvent_at_ns = 0;

    prctl(PR_SET_TIMERSLACK, 1);
    if (plan->signature.length_ns < SHORT_BURST_NS)
        burner->waking = waking_measure();
    sem_post(&plan->ready);
    while (sem_wait(&plan->go) < 0)
        continue;

    /* A burst is counted in CPU time from the end of the last, so waking is a part of it. */
    int64_t used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (int64_t due_ns; (due_ns = next_arrival(&arrivals)) < plan->end_ns; burner->done++) {
        int64_t before_ns = used_ns - burner->waking.hidden_ns;
        sleep_until(due_ns > solvent_at_ns ? due_ns : solvent_at_ns);
        int64_t woken_ns = clock_now();
        do {
            if (!stay_on(burner->cpu))
                return NULL;
            used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
        } while (used_ns - before_ns < plan->signature.length_ns);
        log_burst(plan, due_ns, clock_now());

        /* Whatever the arrivals and the cost of waking, hard noise keeps to its share. */
        if (plan->signature.hard) {
            if (solvent_at_ns < woken_ns - HARD_CREDIT_NS)
                solvent_at_ns = woken_ns - HARD_CREDIT_NS;
            solvent_at_ns += (used_ns - before_ns) * (100 / HARD_NOISE_PERCENT);
        }
    }
    return NULL;
}

int64_t burner_due(const struct burner *burner, int64_t monotonic_ns)
{
    struct arrivals arrivals = {.burner = burner};
    int64_t count = 0;

    for (int64_t due_ns;
         (due_ns = next_arrival(&arrivals)) + burner->plan->signature.length_ns < monotonic_ns;)
        if (count++ >= burner->done)
            log_burst(burner->plan, due_ns, 0);
    return count;
}
