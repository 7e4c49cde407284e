#include "cosched/daemon/isolation/plan.h"

#include "cosched/core/cpus.h"
#include "cosched/daemon/log.h"

#include <string.h>

/* Adds the step to the plan, unless that would leave the system no CPU. */
static bool add(struct isolation_plan *plan, const struct step *step)
{
    const struct admission *admission = &step->admission;
    struct isolation_plan joint = {.measures = plan->measures | admission->class.measures};

    joint.system = strcmp(admission->policy.system_cpus, "siblings")
                       ? admission->system_cpus
                       : placement_whole_cores(&admission->topology, &step->busy_cpus);
    CPU_OR(&joint.system, &joint.system, &plan->system);
    CPU_OR(&joint.jobs, &plan->jobs, &step->busy_cpus);
    cpus_remove(&joint.system, &joint.jobs);
    if (!admission->class.measures || !CPU_COUNT(&joint.system))
        return false;
    *plan = joint;
    return true;
}

void plan_review(struct node *node)
{
    node->isolation = (struct isolation_plan){0};
    for (size_t i = 0; i < node->step_count; i++)
        if (node->steps[i]->isolated && !node->steps[i]->off.thrown)
            add(&node->isolation, node->steps[i]);
    if (!node->isolation.measures)
        *node->unmoved.text = '\0';
}

void plan_admit(struct node *node, struct step *newcomer)
{
    struct isolation_plan trial = node->isolation;

    newcomer->isolated = add(&trial, newcomer);
    plan_review(node);
}

void plan_note_result(struct node *node, const struct isolation_result *result)
{
    if (!node->isolation.measures)
        return;
    if (*result->unmoved.text && strcmp(result->unmoved.text, node->unmoved.text) != 0)
        log_line(LOG_NOTICE, "isolation could not move %s", result->unmoved.text);
    node->unmoved = result->unmoved;
    for (size_t i = 0; i < node->step_count; i++)
        node->steps[i]->isolation_undone |= result->interrupts_returned;
}
