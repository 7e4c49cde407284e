/*
 * The kernel pulls a waiting task to a CPU at once only as that CPU falls idle, and one whose rank
 * spins at SCHED_IDLE never does. So where the system's tasks queue on some CPUs while others have
 * none, the ranks of those others are nudged.
 */
#include "cosched/core/cpus.h"
#include "cosched/daemon/decide/rules.h"

#define FIRST_NS (500 * NS_PER_US) /* by when most queues have gone by themselves */
#define SHORTEST_PAUSE_NS (400 * NS_PER_US)
#define TRIES_A_PAUSE 4 /* before it doubles; Linux may pass over most of its chances to pull */
#define CLEARANCE_NS (2 * NS_PER_MS) /* before the window's end */

/* A program that is making threads is setting itself up, and may be reading its CPUs too. */
#define SETTLED_NS (5 * NS_PER_S)

struct load {
    int queued;           /* tasks that wait behind another, and may be able to move */
    int longest_cpu;      /* which has the most of them */
    cpu_set_t free;       /* of system work, but not of a busy thread */
    bool may_free_untold; /* some CPU has only tasks that have just woken */
};

static bool can_be_nudged(const struct step_plan *step, struct member holder)
{
    return holder.step == step->step && thread_is_scheduled(holder.thread) &&
           step->threads[holder.thread->slot].role == ROLE_BUSY;
}

static struct load find_load(const struct step_plan *step, const struct facts *facts)
{
    struct load load = {0};
    int longest = 0;

    FOR_EACH_CPU (cpu, &step->step->terms.cpus) {
        int tasks = 0, movable = 0, fresh = 0;
        FOR_EACH_QUEUED_ON (queued, facts, cpu) {
            bool counts = queued_is_awake(queued) && queued_is_outranked(queued);
            tasks += counts;
            fresh += counts && facts->now_ns - queued->task.woken_ns < OBSERVER_PIECE_NS;
            movable +=
                counts && !queued->task.of_kernel && !queued->member.thread && !queued->job_id;
        }
        int queued = (int)ns_least(tasks - 1, movable);
        if (!tasks && can_be_nudged(step, facts->queues.cpus[cpu].holder))
            CPU_SET(cpu, &load.free);
        load.may_free_untold |= tasks && fresh == tasks;
        load.queued += queued > 0 ? queued : 0;
        if (queued > longest) {
            longest = queued;
            load.longest_cpu = cpu;
        }
    }
    return load;
}

/* The CPUs take turns, since a task may be bound to some, or the kernel may refuse some. */
static void nudge(struct spreading *spreading, const struct facts *facts, const struct load *load)
{
    int64_t count = ns_least(ns_least(load->queued, CPU_COUNT(&load->free)), MOST_NUDGES);

    while (spreading->count < count) {
        int cpu = spreading->last_cpu = (spreading->last_cpu + 1) % CPU_SETSIZE;
        if (CPU_ISSET(cpu, &load->free))
            spreading->nudges[spreading->count++] =
                (struct nudge){facts->queues.cpus[cpu].holder.thread, cpu, load->longest_cpu};
    }
    spreading->nudged_ns = facts->now_ns;
    spreading->tries++;
}

static bool may_spread(const struct step_plan *step, const struct facts *facts)
{
    const struct admission *terms = &step->step->terms;

    return facts->agenda.looks && step->standing == STANDING_WINDOW &&
           CPU_COUNT(&terms->cpus) > 1 && !level_is_realtime(terms->class.unfavored) &&
           facts->now_ns >= step->spreading.born_ns + SETTLED_NS &&
           facts->now_ns < step->phase.next_ns - CLEARANCE_NS;
}

static void look_by(struct plan *plan, int64_t at_ns)
{
    plan->timetable.look_ns = ns_least(plan->timetable.look_ns, at_ns);
}

void spreading_review(struct step_plan *step, struct plan *plan, const struct facts *facts)
{
    struct spreading *spreading = &step->spreading;
    int64_t now_ns = facts->now_ns, opened_ns = step->windows.opened_ns;

    spreading->count = 0;
    if (step->step->births)
        spreading->born_ns = now_ns;
    struct load load = may_spread(step, facts) ? find_load(step, facts) : (struct load){0};
    if (!load.queued)
        return;
    if (spreading->opened_ns != opened_ns)
        spreading->last_cpu = load.longest_cpu; /* its neighbours share its cache */
    if (spreading->opened_ns != opened_ns || load.queued < spreading->fewest) {
        spreading->opened_ns = opened_ns;
        spreading->fewest = load.queued;
        spreading->tries = 0;
    }
    if (!CPU_COUNT(&load.free)) {
        if (load.may_free_untold)
            look_by(plan, now_ns + OBSERVER_PIECE_NS);
        plan->awaited_ns = ns_most(plan->awaited_ns, opened_ns);
        return;
    }
    /* Nudges that change nothing grow rare. */
    int64_t pause_ns = SHORTEST_PAUSE_NS << spreading->tries / TRIES_A_PAUSE;
    int64_t due_ns = ns_most(spreading->nudged_ns + pause_ns, opened_ns + FIRST_NS);
    if (due_ns <= now_ns) {
        nudge(spreading, facts, &load);
        due_ns = now_ns + pause_ns;
    }
    look_by(plan, due_ns);
}
