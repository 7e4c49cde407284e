#include "cosched/daemon/pin.h"

#include "cosched/core/cpus.h"
#include "cosched/daemon/binding.h"

/* A script or a launcher works for a moment, and what it starts would inherit its one CPU. */
#define SAMPLES_FOR_A_LAUNCHER 10

static bool is_busy(const struct thread *thread)
{
    return thread->eager_samples || thread->role == ROLE_BUSY;
}

/* Those with one CPU count once they have been busy. Other ranks' homes are spoken for. */
static void count_occupants(struct occupancy *occupancy, const struct thread *newcomer,
                            struct step *const *steps, size_t count)
{
    cpu_set_t homes;

    CPU_ZERO(&homes);
    *occupancy = (struct occupancy){0};
    for (size_t i = 0; i < count; i++) {
        const struct roster *roster = &steps[i]->roster;
        for (const struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
            int cpu = cpus_sole(&t->cpus);
            bool bound_by_others = !t->record->given_cpus && t->role == ROLE_BUSY;
            if (t == newcomer || t->gone)
                continue;
            if (cpu >= 0 && (t->seated || bound_by_others))
                occupancy->claims[cpu] += is_busy(t) ? CLAIM_BUSY : CLAIM_ASLEEP;
            if (t->home && (!newcomer || t->rank != newcomer->rank)) {
                cpu_set_t home = journal_mask(roster->journal, t->home);
                CPU_OR(&homes, &homes, &home);
            }
        }
    }
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &homes) && !occupancy->claims[cpu])
            occupancy->claims[cpu] = CLAIM_ASLEEP;
}

static void note_sharing(struct step *step, const cpu_set_t *home)
{
    cpu_set_t cores = placement_whole_cores(&step->admission.topology, home);

    step->shares_cpus |= cpus_overlap(home, &step->busy_cpus);
    step->shares_cores |= cpus_overlap(&cores, &step->busy_cpus);
    CPU_OR(&step->busy_cpus, &step->busy_cpus, home);
}

void pin_tasks(struct step *step, struct step *const *steps, size_t count)
{
    const struct admission *admission = &step->admission;
    struct roster *roster = &step->roster;
    struct occupancy occupancy;

    if (!class_places_threads(&admission->class) || admission->flags & WIRE_BINDS_ITSELF)
        return;
    count_occupants(&occupancy, NULL, steps, count);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        occupancy.claims[cpu] += CPU_ISSET(cpu, &admission->system_cpus) ? CLAIM_ASLEEP : 0;

    CPU_ZERO(&step->busy_cpus);
    for (struct thread *task = roster->threads; task < roster->threads + roster->count; task++) {
        cpu_set_t allowed = task->cpus;
        if (admission->class.balance)
            allowed = placement_whole_nodes(&admission->topology, &allowed);
        CPU_AND(&allowed, &allowed, &admission->cpus);
        cpu_set_t home =
            placement_take_home(&admission->topology, &occupancy, &allowed, admission->task_width);
        if (!(admission->flags & WIRE_REJOIN) && !roster->unbound &&
            binding_give(roster->journal, task->record, &home)) {
            task->cpus = home;
            task->home = task->record->given_cpus;
            task->seated = CPU_COUNT(&home) == 1;
        }
        note_sharing(step, &task->cpus);
    }
}

/* The program that a wrapper script starts takes over the script's CPU. */
static bool inherits_seat(const struct roster *roster, const struct thread *thread)
{
    for (const struct thread *t = roster->threads; t < roster->threads + roster->count; t++)
        if (t->seated && !t->gone && is_busy(t) && CPU_EQUAL(&t->cpus, &thread->cpus))
            return false;
    return thread->tid == thread->process && CPU_COUNT(&thread->cpus) == 1;
}

static int choose(const struct step *step, const struct thread *thread, const cpu_set_t *allowed,
                  const struct occupancy *occupancy)
{
    const struct topology *topology = &step->admission.topology;
    const struct thread *first = roster_find_process(&step->roster, thread->process);
    cpu_set_t home = journal_mask(step->roster.journal, thread->home);

    CPU_AND(&home, &home, allowed);
    int near = first->seated ? cpus_first(&first->cpus) : -1;
    int cpu = placement_choose(topology, occupancy, &home, near);
    if (cpu >= 0 && !occupancy->claims[cpu])
        return cpu;
    return placement_choose(topology, occupancy, allowed, near < 0 && first != thread ? cpu : near);
}

static void seat(struct step *step, struct thread *thread, struct step *const *steps, size_t count)
{
    struct journal *journal = step->roster.journal;
    struct occupancy occupancy;

    thread_check_bars(thread, &step->roster.crew, false);
    bool ours = binding_is_ours(journal, thread->record, &thread->cpus);
    cpu_set_t allowed = ours ? journal_mask(journal, thread->record->own_cpus) : thread->cpus;

    /* One that is bound elsewhere may only be passing through, as in hwloc's discovery. */
    if (thread->bar || thread->gone || (!ours && CPU_COUNT(&allowed) == 1))
        return;
    if (!ours || !inherits_seat(&step->roster, thread)) {
        count_occupants(&occupancy, thread, steps, count);
        cpu_set_t chosen = cpus_of_one(choose(step, thread, &allowed, &occupancy));
        if (binding_give(journal, thread->record, &chosen))
            thread->cpus = chosen;
    }
    thread->seated = true;
}

void pin_review(struct step *step, struct step *const *steps, size_t count, int64_t deadline_ns)
{
    struct roster *roster = &step->roster;

    if (!class_places_threads(&step->admission.class) || roster->unbound)
        return;
    for (struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
        bool may_launch = t->tid == t->rank && !t->home;
        if (t->eager_samples >= (may_launch ? SAMPLES_FOR_A_LAUNCHER : 1) && !t->seated &&
            !t->gone && instant_now().monotonic_ns < deadline_ns)
            seat(step, t, steps, count);
        /* hwloc puts back the CPUs that it found, which may be those from before its seat. */
        if (t->seated && t->home && t->home != t->record->given_cpus) {
            cpu_set_t home = journal_mask(roster->journal, t->home);
            cpu_set_t given = journal_mask(roster->journal, t->record->given_cpus);
            if (CPU_COUNT(&home) > 1 && CPU_EQUAL(&home, &t->cpus) &&
                sched_setaffinity(t->tid, sizeof(given), &given) == 0)
                t->cpus = given;
        }
    }
}
