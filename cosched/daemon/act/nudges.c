/* Sending a thread to another CPU and back; see decide/spreading.c. */
#include "cosched/core/cpus.h"
#include "cosched/daemon/act/parts.h"
#include "cosched/daemon/observe/threads.h"
#include "cosched/journal/binding.h"
#include "cosched/linux/clock.h"

#define LONGEST_BIRTH_NS NS_PER_S /* from copying the maker's CPUs until the observer sees it */

void nudges_make(struct acts *acts, struct step_acts *step, const struct facts *facts)
{
    const struct spreading *spreading = &step->plan->spreading;

    for (int i = 0; i < spreading->count && clock_now() < facts->agenda.until_ns; i++) {
        const struct nudge *nudge = &spreading->nudges[i];
        struct thread_acts *own = &step->threads[nudge->thread->slot];
        if (!own->record || !thread_is_alive(facts, nudge->thread))
            continue;
        own->nudged_to = nudge->to_cpu;
        own->nudged_ns = facts->now_ns;
        binding_nudge(acts->journal, own->record, nudge->from_cpu, nudge->to_cpu);
    }
}

void nudges_mend_heir(struct step_acts *step, const struct thread *thread)
{
    const struct thread_acts *maker = thread->kin ? &step->threads[thread->kin->slot] : NULL;

    if (maker && maker->nudged_ns && thread->born_ns < maker->nudged_ns + LONGEST_BIRTH_NS &&
        cpus_sole(&thread->cpus) == maker->nudged_to &&
        sched_setaffinity(thread->tid, sizeof(cpu_set_t), &thread->kin->cpus) == 0)
        id_list_add(&step->rebound, thread->tid);
}
