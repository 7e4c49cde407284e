#include "cosched/journal/knobs.h"

#include "cosched/core/elastic.h"
#include "cosched/linux/log.h"

static bool turn(struct journal *journal, int knob, int64_t original, int64_t wanted)
{
    struct journal_knob *record = &journal->knobs[knob];

    record->original = original;
    record->ours = wanted;
    record->changed = true;
    return throttle_write(knob, wanted);
}

static void restore(struct journal *journal, int knob)
{
    struct journal_knob *record = &journal->knobs[knob];
    int64_t runtime, period;

    if (!record->changed)
        return;
    record->changed = throttle_read(knob, &runtime, &period) && runtime == record->ours &&
                      !throttle_write(knob, record->original);
    if (record->changed)
        log_line(LOG_ERR, "cannot restore the kernel's reserve to %lld: %m",
                 (long long)record->original);
}

/* The sysctl gives the real-time tasks' share in microseconds, and a fair server the others'. */
static bool shrink(struct journal *journal, int knob, struct problem *problem)
{
    bool is_sysctl = knob == THROTTLE_SYSCTL;
    const char *name = is_sysctl ? "kernel.sched_rt_runtime_us" : "a fair server's runtime";
    int64_t runtime, period;

    if (!throttle_read(knob, &runtime, &period))
        return problem_set(problem, "cannot read %s: %m", name);
    int64_t period_ns = is_sysctl ? period * NS_PER_US : period;
    int64_t guard_ns = !is_sysctl ? runtime : runtime < 0 ? 0 : period_ns - runtime * NS_PER_US;
    if (guard_ns && period_ns != NS_PER_S)
        return problem_set(problem, "the kernel's reserve has a period of %s, and not of 1s",
                           duration_format(period_ns).text);
    return guard_ns <= SHRUNK_GUARD_NS ||
           turn(journal, knob, runtime,
                is_sysctl ? (NS_PER_S - SHRUNK_GUARD_NS) / NS_PER_US : SHRUNK_GUARD_NS) ||
           problem_set(problem, "cannot write %s: %m", name);
}

bool knobs_shrink(struct journal *journal, struct problem *problem)
{
    cpu_set_t fair_servers;
    bool sysctl, done = throttle_find_knobs(&fair_servers, &sysctl, problem);

    for (int knob = 0; done && knob < THROTTLE_KNOBS; knob++)
        if (knob == THROTTLE_SYSCTL ? sysctl : CPU_ISSET(knob, &fair_servers))
            done = shrink(journal, knob, problem);
    for (int cpu = 0; !done && cpu < CPU_SETSIZE; cpu++)
        restore(journal, cpu);
    return done;
}

bool knobs_lift(struct journal *journal, struct problem *problem)
{
    int64_t runtime, period;

    restore(journal, THROTTLE_SYSCTL);
    return (throttle_read(THROTTLE_SYSCTL, &runtime, &period) &&
            (runtime < 0 || turn(journal, THROTTLE_SYSCTL, runtime, -1))) ||
           problem_set(problem, "cannot write kernel.sched_rt_runtime_us: %m");
}

void knobs_restore(struct journal *journal)
{
    for (int knob = 0; knob < THROTTLE_KNOBS; knob++)
        restore(journal, knob);
}
