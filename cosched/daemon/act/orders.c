/* Telling the clerk how things should be. */
#include "cosched/daemon/act/parts.h"

#include <string.h>

#define AUDITS_PER_ISOLATION 5

void order_clerk(struct acts *acts, const struct plan *plan, const struct facts *facts)
{
    struct order order;

    memset(&order, 0, sizeof(order)); /* the padding too, for the comparison */
    order.isolation = plan->isolation;
    order.clock = facts->grid.settings;
    order.observer.number = plan->observer;
    order.observer.may_rest = plan->observer_may_rest;
    order.observer.rests = plan->observer_rests;
    order.shrinking = plan->shrinking.number;
    order.lifts = plan->shrinking.lifts;
    FOR_EACH_STEP (step, facts) {
        if (step_is_dormant(step) || step_is_watched(step) || !plan->steps[step->slot]->is_ready)
            continue;
        order.weighs_little[step->slot] = plan->steps[step->slot]->weighs_little;
        memcpy(order.protect, facts->policy.protect, sizeof(order.protect));
    }
    /* A false difference costs one order. */
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c)
    bool is_same = !memcmp(&order, &acts->order, sizeof(order));
    if (is_same && !acts->owes_order && !facts->agenda.audits && !facts->inquiry.count)
        return;
    memcpy(&acts->order, &order, sizeof(order));
    acts->owes_order = false;
    if (facts->agenda.audits)
        order.housework = (struct housework){
            facts->agenda.until_ns - (facts->agenda.until_ns - facts->now_ns) / 4,
            ++acts->audits % AUDITS_PER_ISOLATION == 0, facts->changes};
    order.inquiry = facts->inquiry;
    helpers_order(&acts->helpers, &order);
}
