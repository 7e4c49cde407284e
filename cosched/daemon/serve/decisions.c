/* LogLevel=debug: each decision since the last pass that could log, with the facts behind it. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/serve/parts.h"
#include "cosched/linux/log.h"

#define TIME(ns) duration_format(ns).text

static void log_thread(struct step_books *step, const struct thread *thread)
{
    struct thread_books *logged = &step->threads[thread->slot];
    const struct thread_plan *own = &step->plan->threads[thread->slot];
    const struct place *places = step->plan->placing.places;
    const char *why = thread->state != WIRE_ATTACHED ? "detached"
                      : thread->is_limited           ? "exempt for its RLIMIT_RTTIME"
                      : thread->has_strayed          ? "exempt for its CPUs"
                      : thread->is_deferred          ? "deferred"
                      : own->role == ROLE_BUSY       ? "busy"
                                                     : "a helper";

    if (logged->why != why)
        log_line(LOG_DEBUG, "step %s: thread %d is %s: it ran %s and waited %s of the last %s",
                 step->step->label, thread->tid, why, TIME(thread->lately.ran_ns),
                 TIME(thread->lately.waited_ns), TIME(thread->lately.at_ns));
    logged->why = why;
    if (!places || logged->place_changes == places[thread->slot].changes)
        return;
    logged->place_changes = places[thread->slot].changes;
    log_line(LOG_DEBUG, "step %s: thread %d gets CPUs %s: it has wanted one for %u samples",
             step->step->label, thread->tid, cpus_format(&places[thread->slot].cpus).text,
             own->eager_samples);
}

static void log_step(struct step_books *step, const struct facts *facts)
{
    const struct step_plan *plan = step->plan;
    const struct wire_windows *windows = &plan->windows.totals;
    const struct census *census = &plan->census;
    const char *label = step->step->label;

    if (step->logged.changes != plan->changes)
        FOR_EACH_THREAD (thread, step->step)
            log_thread(step, thread);
    if (step->logged.pause != plan->pauses.now)
        log_line(LOG_DEBUG, "step %s: %s%s (%u of %u threads are busy, on %d CPUs)", label,
                 plan->pauses.now ? "paused: " : "on its schedule",
                 pause_cause(plan, plan->pauses.now, facts).text, census->busy, census->threads,
                 CPU_COUNT(&step->step->terms.cpus));
    if (step->logged.windows != windows->count)
        log_line(LOG_DEBUG, "step %s: window %lld closed after %s: %s", label,
                 (long long)windows->count, TIME(windows->last_ns),
                 plan->windows.is_closed ? "the work that was waiting is done, and the floor met"
                                         : "its time was up");
    if (step->logged.overflowed != windows->overflowed)
        log_line(LOG_DEBUG, "step %s: window %lld has overflowed", label,
                 (long long)windows->count);
    if (step->logged.weighs_little != plan->weighs_little)
        log_line(LOG_DEBUG,
                 "step %s: its group weighs %s: %u threads are detached, %u exempt, and %d out "
                 "for a rescue",
                 label, plan->weighs_little ? "little" : "as usual", census->detached,
                 census->strayed + census->limited, plan->out_for_rescues);
    step->logged = (struct logged){plan->pauses.now, windows->count, windows->overflowed,
                                   plan->changes, plan->weighs_little};
}

static void log_rescue(const struct rescued_cpu *cpu, int number, int64_t since_ns)
{
    static const char *const rules[] = {
        [RULE_PRESSING] = "its work comes from the job, a device or a steady client",
        [RULE_SLEPT_FOR] = "a thread of the job sleeps for it",
        [RULE_OVERDUE] = "a thread of the job has been blocked for long"};

    if (cpu->step && cpu->since_ns > since_ns)
        log_line(LOG_DEBUG, "step %s: CPU %d yields to %s (thread %d), which has waited %s: %s",
                 cpu->step->step->label, number, cpu->task.name, cpu->task.tid,
                 TIME(cpu->waited_ns), rules[cpu->rule]);
    if (!cpu->step && cpu->ended_ns > since_ns)
        log_line(LOG_DEBUG, "CPU %d has yielded for %s", number,
                 TIME(cpu->ended_ns - cpu->since_ns));
}

void log_decisions(struct books *books)
{
    const struct rescue *rescue = &books->plan->rescue;

    FOR_EACH_STEP (step, books->facts)
        log_step(books->steps[step->slot], books->facts);
    for (int i = 0; i < CPU_SETSIZE && (rescue->cpu_count || rescue->ended_ns > books->logged_ns);
         i++)
        log_rescue(&rescue->cpus[i], i, books->logged_ns);
    books->logged_ns = books->facts->now_ns;
}
