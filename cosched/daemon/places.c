#include "cosched/daemon/places.h"

#include "cosched/core/cpus.h"
#include "cosched/journal/binding.h"
#include "cosched/linux/clock.h"

#include <string.h>

/* A script or a launcher works for a moment, and what it starts would inherit its one CPU. */
#define SAMPLES_FOR_A_LAUNCHER 10

static bool is_busy(const struct thread *thread)
{
    return thread->eager_samples || thread->role == ROLE_BUSY;
}

/* Those with one CPU count once they have been busy. Other ranks' homes are spoken for. */
static void count_occupants(struct occupancy *occupancy, const struct thread *newcomer,
                            const struct rosters *all)
{
    cpu_set_t homes;

    CPU_ZERO(&homes);
    *occupancy = (struct occupancy){0};
    for (size_t i = 0; i < all->count; i++) {
        const struct roster *roster = all->each[i];
        for (const struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
            int cpu = cpus_sole(&t->cpus);
            bool bound_by_others = !t->record->given_cpus && t->role == ROLE_BUSY;
            if (t == newcomer || t->gone)
                continue;
            if (cpu >= 0 && (t->pinned || bound_by_others))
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

/* Returns the CPUs that the tasks then have. */
static cpu_set_t pin_tasks(struct places *places, const struct admission *admission,
                           struct roster *roster, const struct rosters *all)
{
    struct occupancy occupancy;
    cpu_set_t taken = {0};

    count_occupants(&occupancy, NULL, all);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        occupancy.claims[cpu] += CPU_ISSET(cpu, &admission->system_cpus) ? CLAIM_ASLEEP : 0;

    for (struct thread *task = roster->threads; task < roster->threads + roster->count; task++) {
        cpu_set_t allowed = task->cpus;
        if (admission->class.balance)
            allowed = placement_whole_nodes(&places->topology, &allowed);
        CPU_AND(&allowed, &allowed, &admission->cpus);
        cpu_set_t home =
            placement_take_home(&places->topology, &occupancy, &allowed, admission->task_width);
        if (!(admission->flags & WIRE_REJOIN) && !*roster->switched_off &&
            binding_give(roster->journal, task->record, &home)) {
            task->cpus = home;
            task->home = task->record->given_cpus;
            task->pinned = CPU_COUNT(&home) == 1;
        }
        cpu_set_t cores = placement_whole_cores(&places->topology, &task->cpus);
        if (cpus_overlap(&task->cpus, &taken))
            places->advice = WIRE_ADVISE_YIELD;
        else if (!places->advice && cpus_overlap(&cores, &taken))
            places->advice = WIRE_ADVISE_SLEEP;
        CPU_OR(&taken, &taken, &task->cpus);
    }
    roster->rules.changes++;
    return taken;
}

void places_prepare(struct places *places, const struct admission *admission, struct roster *roster,
                    const struct rosters *all, struct isolation_plan of_node)
{
    struct isolation_plan wish = {admission->class.measures, admission->task_cpus,
                                  admission->system_cpus};

    places->topology = admission->topology;
    /* What a launcher will start is not known, and yielding to nobody costs little. */
    if (admission->flags & WIRE_BINDS_ITSELF)
        places->advice = WIRE_ADVISE_YIELD;
    else if (class_places_threads(&admission->class))
        wish.jobs = pin_tasks(places, admission, roster, all);
    if (!strcmp(admission->policy.system_cpus, "siblings"))
        wish.system = placement_whole_cores(&places->topology, &wish.jobs);
    if (plan_add(&of_node, &wish))
        places->isolation = wish;
}

/* The program that a wrapper script starts takes over the script's CPU. */
static bool inherits_cpu(const struct roster *roster, const struct thread *thread)
{
    for (const struct thread *t = roster->threads; t < roster->threads + roster->count; t++)
        if (t->pinned && !t->gone && is_busy(t) && CPU_EQUAL(&t->cpus, &thread->cpus))
            return false;
    return thread->tid == thread->process && CPU_COUNT(&thread->cpus) == 1;
}

static int choose(const struct topology *topology, const struct roster *roster,
                  const struct thread *thread, const cpu_set_t *allowed,
                  const struct occupancy *occupancy)
{
    const struct thread *first = roster_find_process(roster, thread->process);
    cpu_set_t home = journal_mask(roster->journal, thread->home);

    CPU_AND(&home, &home, allowed);
    int near = first->pinned ? cpus_first(&first->cpus) : -1;
    int cpu = placement_choose(topology, occupancy, &home, near);
    if (cpu >= 0 && !occupancy->claims[cpu])
        return cpu;
    return placement_choose(topology, occupancy, allowed, near < 0 && first != thread ? cpu : near);
}

static void pin(const struct places *places, struct roster *roster, struct thread *thread,
                const struct rosters *all)
{
    struct journal *journal = roster->journal;
    struct occupancy occupancy;

    thread_check_exemption(thread, &roster->rules, false);
    bool ours = binding_is_ours(journal, thread->record, &thread->cpus);
    cpu_set_t allowed = ours ? journal_mask(journal, thread->record->own_cpus) : thread->cpus;

    /* One that is bound elsewhere may only be passing through, as in hwloc's discovery. */
    if (thread->exemption || thread->gone || (!ours && CPU_COUNT(&allowed) == 1))
        return;
    if (!ours || !inherits_cpu(roster, thread)) {
        count_occupants(&occupancy, thread, all);
        cpu_set_t chosen =
            cpus_of_one(choose(&places->topology, roster, thread, &allowed, &occupancy));
        if (binding_give(journal, thread->record, &chosen))
            thread->cpus = chosen;
    }
    thread->pinned = true;
    roster->rules.changes++;
}

void places_review(const struct places *places, struct roster *roster, const struct rosters *all,
                   int64_t deadline_ns)
{
    if (!class_places_threads(roster->rules.class) || *roster->switched_off)
        return;
    for (struct thread *t = roster->threads; t < roster->threads + roster->count; t++) {
        bool may_launch = t->tid == t->rank && !t->home;
        if (t->eager_samples >= (may_launch ? SAMPLES_FOR_A_LAUNCHER : 1) && !t->pinned &&
            !t->gone && clock_now() < deadline_ns)
            pin(places, roster, t, all);
        /* hwloc puts back the CPUs that it found, which may be those from before it was pinned. */
        if (t->pinned && t->home && t->home != t->record->given_cpus) {
            cpu_set_t home = journal_mask(roster->journal, t->home);
            cpu_set_t given = journal_mask(roster->journal, t->record->given_cpus);
            if (CPU_COUNT(&home) > 1 && CPU_EQUAL(&home, &t->cpus) &&
                sched_setaffinity(t->tid, sizeof(given), &given) == 0) {
                t->cpus = given;
                roster->rules.changes++;
            }
        }
    }
}
