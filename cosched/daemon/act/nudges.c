/* Sending a thread to another CPU and back; see decide/spreading.c. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/act/parts.h"
#include "cosched/daemon/observe/threads.h"
#include "cosched/journal/binding.h"
#include "cosched/linux/clock.h"

#define CLONING_NS (500 * NS_PER_US) /* of CPU time, from copying its CPUs until we hear of it */

static int64_t has_run(const struct facts *facts, const struct thread *thread)
{
    const struct observed_task *task = thread_record(facts, thread);

    return task ? observed_times_at(task, clock_now()).ran_ns : INT64_MAX / 2;
}

void nudges_make(struct acts *acts, struct step_acts *step, const struct facts *facts)
{
    const struct spreading *spreading = &step->plan->spreading;

    for (int i = 0; i < spreading->count && clock_now() < facts->agenda.until_ns; i++) {
        const struct nudge *nudge = &spreading->nudges[i];
        struct thread_acts *own = &step->threads[nudge->thread->slot];
        if (!own->record || !thread_is_alive(facts, nudge->thread))
            continue;
        own->nudged_to = 1 + nudge->to_cpu;
        own->nudged_ran_ns = has_run(facts, nudge->thread);
        binding_nudge(acts->journal, own->record, nudge->from_cpu, nudge->to_cpu);
    }
}

/* Only the birth that was under way can have copied that CPU. A later one is the job's own doing.
 */
void nudges_mend_heir(struct step_acts *step, const struct facts *facts,
                      const struct thread *thread)
{
    struct thread_acts *maker = thread->kin ? &step->threads[thread->kin->slot] : NULL;

    if (!maker || !maker->nudged_to)
        return;
    if (1 + cpus_sole(&thread->cpus) == maker->nudged_to &&
        has_run(facts, thread->kin) - maker->nudged_ran_ns < CLONING_NS &&
        sched_setaffinity(thread->tid, sizeof(cpu_set_t), &thread->kin->cpus) == 0)
        id_list_add(&step->rebound, thread->tid);
    maker->nudged_to = 0;
}
