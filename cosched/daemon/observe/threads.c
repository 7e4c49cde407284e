#include "cosched/daemon/observe/threads.h"

#include "cosched/core/cpus.h"
#include "cosched/core/list.h"

#include <errno.h>
#include <string.h>

struct observed_task *thread_record(const struct facts *facts, const struct thread *thread)
{
    struct observed_task *task = observer_task(&facts->observer, thread->ref);

    return task && task->id == thread->id && task->born_ns == thread->born_ns ? task : NULL;
}

bool thread_is_alive(const struct facts *facts, const struct thread *thread)
{
    const struct observed_task *task = thread_record(facts, thread);

    if (!task || task->state == OBSERVED_DEAD)
        return !thread->ref && !thread->has_ended;
    /* It keeps to the schedule while it frees its memory, for which others may be waiting. */
    return !task->ending || observer_id_of(&facts->observer, thread->tid) == thread->id ||
           errno == EAGAIN;
}

void thread_read_cpus(struct step *step, struct thread *thread)
{
    cpu_set_t cpus;

    if (sched_getaffinity(thread->tid, sizeof(cpus), &cpus) < 0 || CPU_EQUAL(&cpus, &thread->cpus))
        return;
    thread->cpus = cpus;
    thread->has_strayed = !step_is_watched(step) && !cpus_within(&cpus, &step->terms.cpus);
    step->changes++;
}

void thread_read_limit(struct step *step, const struct thread *thread)
{
    bool is_limited =
        level_is_realtime(step->terms.class.favored) && task_has_realtime_limit(thread->process);

    if (is_limited == thread->is_limited)
        return;
    for (size_t i = 0; i < step->count; i++)
        if (step->threads[i]->process == thread->process)
            step->threads[i]->is_limited = is_limited;
    step->changes++;
}

void thread_read_name(struct step *step, struct thread *thread)
{
    const char *patterns = step->terms.class.defer;
    char name[64];
    bool is_deferred = *patterns && task_read_name(thread->tid, name, sizeof(name)) &&
                       list_matches_task(patterns, name);

    step->changes += is_deferred != thread->is_deferred;
    thread->is_deferred = is_deferred;
    thread->is_renamed = false;
}

/* A watched thread is judged by whole seconds, lest a helper's burst make it a rank for good. */
static struct observed_times since_audit(const struct facts *facts, const struct thread *thread)
{
    struct observed_times now = thread->sums, then = thread->audited;

    if (!facts->agenda.audits)
        return (struct observed_times){0};
    return (struct observed_times){now.at_ns - ns_most(then.at_ns, thread->born_ns),
                                   now.ran_ns - then.ran_ns, now.waited_ns - then.waited_ns};
}

static void review(const struct facts *facts, struct step *step, struct thread *thread)
{
    const struct observed_task *task = thread_record(facts, thread);

    /* Also of one that has ended, which may have lived between two reviews. */
    if (task) {
        thread->sums = observed_times_at(task, facts->now_ns);
        thread->taken_ns = task->taken_ns;
        memcpy(thread->name, task->name, sizeof(thread->name) - 1);
    }
    if (!task || !thread_is_alive(facts, thread)) {
        thread->has_ended = true;
        /* Two CPUs may have taken one record. */
        step->wants_list |= !task && observer_id_of(&facts->observer, thread->tid) == thread->id;
        return;
    }
    thread->lately =
        step_is_watched(step) ? since_audit(facts, thread) : observer_lately(task, facts->now_ns);
    thread->is_awake = task->state == OBSERVED_WAITING || task->state == OBSERVED_RUNNING;
    step->changes += thread->is_ending != task->ending;
    thread->is_ending = task->ending;
    if (facts->agenda.audits) {
        thread->has_run = thread->sums.ran_ns != thread->audited.ran_ns;
        thread->audited = thread->sums;
    }
    if (step_is_watched(step))
        return;
    if (thread->is_renamed)
        thread_read_name(step, thread);
    if (thread->has_strayed || (facts->agenda.audits && thread->is_awake) ||
        (thread->is_awake && !CPU_ISSET(task->cpu, &thread->cpus)))
        thread_read_cpus(step, thread);
}

void threads_review(const struct facts *facts, struct step *step)
{
    pid_t checked = 0;

    for (size_t i = 0; i < step->count; i++) {
        struct thread *thread = step->threads[i];
        if (!thread->ref)
            continue;
        review(facts, step, thread);
        /* The limit matters only to a thread that goes for long without sleeping. */
        if (facts->agenda.checks && thread->process != checked &&
            (thread->is_awake || thread->is_limited)) {
            thread_read_limit(step, thread);
            checked = thread->process;
        }
    }
    step->is_reviewed = true;
    step->has_renames = false;
}
