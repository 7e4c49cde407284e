#include "cosched/core/plan.h"

#include "cosched/core/cpus.h"

bool plan_add(struct isolation_plan *plan, const struct isolation_plan *wish)
{
    struct isolation_plan joint = {.measures = plan->measures | wish->measures};

    CPU_OR(&joint.system, &plan->system, &wish->system);
    CPU_OR(&joint.jobs, &plan->jobs, &wish->jobs);
    cpus_remove(&joint.system, &joint.jobs);
    if (!wish->measures || !CPU_COUNT(&joint.system))
        return false;
    *plan = joint;
    return true;
}

bool plan_equal(const struct isolation_plan *a, const struct isolation_plan *b)
{
    return a->measures == b->measures && CPU_EQUAL(&a->jobs, &b->jobs) &&
           CPU_EQUAL(&a->system, &b->system);
}
