/* Where a step's threads run. With Pin=yes each rank and each busy thread gets a CPU, once. */
#pragma once

#include "cosched/daemon/roster.h"
#include "cosched/orders/orders.h"

struct places {
    struct topology topology;
    enum wire_advice advice;         /* for Balance, by what the ranks have to share */
    struct isolation_plan isolation; /* the step's part of the node's; no measures if it has none */
};

/*
 * Gives each task of a new step its home, while Slurm still holds it. The step is isolated only if
 * that takes nothing from the steps of the node's plan.
 */
void places_prepare(struct places *places, const struct admission *admission, struct roster *roster,
                    const struct rosters *all, struct isolation_plan of_node);

/* Pins the threads that have turned out to want a CPU, until the monotonic deadline. */
void places_review(const struct places *places, struct roster *roster, const struct rosters *all,
                   int64_t deadline_ns);
