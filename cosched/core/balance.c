#include "cosched/core/balance.h"

#include <stdlib.h>

#define RECENT_WEIGHT 0.75 /* of the last interval in the adaptive load */
#define LEAST_GAIN 0.05
#define LEAST_REWEIGHING 3 /* steps of nice */
#define NICE_STEP 1.25     /* the kernel's ratio of weights */
#define DOUBTS_TO_ACT 2
#define TRIAL_REVIEWS 3 /* the first straddles the change, and does not count */
#define TOLERATED_LOSS 0.1
#define LONGEST_REST 1024

/* Returns the pace of the slowest rank, or 0 while one has no news. */
static double take_efforts(enum balance heuristic, struct balance_rank *ranks, size_t count)
{
    double pace = 0;

    for (size_t i = 0; i < count; i++)
        if (ranks[i].effort.elapsed_ns <= ranks[i].reviewed.elapsed_ns ||
            ranks[i].effort.calls <= ranks[i].reviewed.calls)
            return 0;
    for (size_t i = 0; i < count; i++) {
        const struct effort *all = &ranks[i].effort, *old = &ranks[i].reviewed;
        double elapsed_ns = (double)(all->elapsed_ns - old->elapsed_ns);
        double recent = (double)(all->computed_ns - old->computed_ns) / elapsed_ns;
        double its_pace = (double)(all->calls - old->calls) / elapsed_ns * NS_PER_S;

        if (heuristic == BALANCE_UNIFORM || !old->elapsed_ns)
            ranks[i].load = (double)all->computed_ns / (double)all->elapsed_ns;
        else
            ranks[i].load += RECENT_WEIGHT * (recent - ranks[i].load);
        pace = !i || its_pace < pace ? its_pace : pace;
        ranks[i].reviewed = *all;
    }
    return pace;
}

static int heaviest_first(const void *a, const void *b, void *context)
{
    const struct balance_rank *ranks = context;
    double first = ranks[*(const uint16_t *)a].load, second = ranks[*(const uint16_t *)b].load;

    return (first < second) - (first > second);
}

/* Gives each rank, from the heaviest down, the least loaded core. Returns the worst core's load. */
static double pair(const struct topology *topology, const cpu_set_t *cpus,
                   const struct balance_rank *ranks, size_t count, struct assignment *plan)
{
    double cores[CPU_SETSIZE] = {0}, threads[CPU_SETSIZE] = {0}, worst = 0;
    bool taken[CPU_SETSIZE] = {0}, must_share = count > (size_t)CPU_COUNT(cpus);
    uint16_t order[BALANCE_MAX_RANKS];

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof(*order), heaviest_first, (void *)ranks);
    for (size_t i = 0; i < count; i++) {
        const struct balance_rank *rank = &ranks[order[i]];
        int best = rank->now.cpu;

        for (int cpu = 0; cpu < topology->count; cpu++) {
            double gap = cores[topology->cpus[cpu].core] - cores[topology->cpus[best].core];
            if (!CPU_ISSET(cpu, cpus) || topology->cpus[cpu].node != topology->cpus[best].node)
                continue;
            if (!must_share && taken[cpu] != taken[best]
                    ? taken[best]
                    : gap < 0 || (gap == 0 && threads[cpu] < threads[best]))
                best = cpu;
        }
        plan[order[i]].cpu = best;
        taken[best] = true;
        threads[best] += rank->load;
        double load = cores[topology->cpus[best].core] += rank->load;
        worst = load > worst ? load : worst;
    }
    return worst;
}

static double worst_core(const struct topology *topology, const struct balance_rank *ranks,
                         size_t count)
{
    double cores[CPU_SETSIZE] = {0}, worst = 0;

    for (size_t i = 0; i < count; i++) {
        double load = cores[topology->cpus[ranks[i].now.cpu].core] += ranks[i].load;
        worst = load > worst ? load : worst;
    }
    return worst;
}

/* Ranks on one CPU weigh as much as they compute, so that they finish together. */
static bool weigh(const struct balance_rank *ranks, size_t count, struct assignment *plan)
{
    double heaviest[CPU_SETSIZE] = {0};
    bool differs = false;

    for (size_t i = 0; i < count; i++)
        if (ranks[i].load > heaviest[plan[i].cpu])
            heaviest[plan[i].cpu] = ranks[i].load;
    for (size_t i = 0; i < count; i++) {
        double load = ranks[i].load;
        plan[i].handicap = 0;
        while (plan[i].handicap < BALANCE_MAX_HANDICAP &&
               (load *= NICE_STEP) < heaviest[plan[i].cpu])
            plan[i].handicap++;
        differs |= abs(plan[i].handicap - ranks[i].now.handicap) >= LEAST_REWEIGHING;
    }
    return differs;
}

/* Returns true if the plan is clearly better than what the ranks have. */
static bool propose(const struct topology *topology, const cpu_set_t *cpus,
                    const struct balance_rank *ranks, size_t count, struct assignment *plan)
{
    bool moves = pair(topology, cpus, ranks, count, plan) <
                 (1 - LEAST_GAIN) * worst_core(topology, ranks, count);

    for (size_t i = 0; !moves && i < count; i++)
        plan[i].cpu = ranks[i].now.cpu;
    return weigh(ranks, count, plan) || moves;
}

/* Takes a change back if the iterations have got slower, and waits longer each time. */
static bool judge(struct balancer *balancer, struct balance_rank *ranks, size_t count, double pace)
{
    if (balancer->trial-- < TRIAL_REVIEWS && pace > balancer->pace_since)
        balancer->pace_since = pace; /* noise only ever slows a job */
    if (balancer->trial)
        return false;
    if (balancer->pace_since >= (1 - TOLERATED_LOSS) * balancer->pace_before) {
        balancer->failures = 0;
        return false;
    }
    for (size_t i = 0; i < count; i++)
        ranks[i].now = ranks[i].before;
    balancer->rest = 8 << balancer->failures;
    balancer->failures += balancer->rest < LONGEST_REST;
    balancer->retreats++;
    return true;
}

bool balance_review(struct balancer *balancer, enum balance heuristic,
                    const struct topology *topology, const cpu_set_t *cpus,
                    struct balance_rank *ranks, size_t count)
{
    struct assignment plan[BALANCE_MAX_RANKS];
    double pace = take_efforts(heuristic, ranks, count);

    if (pace == 0)
        return false;
    if (balancer->trial)
        return judge(balancer, ranks, count, pace);
    if (balancer->rest) {
        balancer->rest--;
        return false;
    }
    balancer->doubts = propose(topology, cpus, ranks, count, plan) ? balancer->doubts + 1 : 0;
    if (balancer->doubts < DOUBTS_TO_ACT)
        return false;
    for (size_t i = 0; i < count; i++) {
        ranks[i].before = ranks[i].now;
        ranks[i].now = plan[i];
    }
    balancer->doubts = 0;
    balancer->trial = TRIAL_REVIEWS;
    balancer->pace_before = pace;
    balancer->pace_since = 0;
    balancer->changes++;
    return true;
}
