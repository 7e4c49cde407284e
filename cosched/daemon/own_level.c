#include "cosched/daemon/own_level.h"

#include <errno.h>

/* A thread that has read its priority in the favored span may write it back at any time. */
static bool is_a_rung(const struct thread_rules *rules, int priority)
{
    struct level levels[] = {rules->class->favored, rules->class->unfavored};

    for (int i = 0; i < 2; i++)
        if (level_is_realtime(levels[i]) && priority >= levels[i].value &&
            priority <= levels[i].value + 1)
            return true;
    return false;
}

/* Returns what the kernel would say of it in a plain job. */
static int change_policy(const struct thread *thread, const struct thread_rules *rules,
                         const struct wire_own_level *request, struct setting *own)
{
    struct setting wanted = *own;
    int policy = request->policy & ~SCHED_RESET_ON_FORK, priority = request->priority;

    if (request->policy != WIRE_UNCHANGED) {
        if (policy < SCHED_OTHER || policy > SCHED_IDLE || policy == SCHED_BATCH + 1)
            return EINVAL;
        wanted.policy = (int8_t)policy;
        wanted.resets_on_fork = request->policy & SCHED_RESET_ON_FORK;
    }
    bool realtime = setting_is_realtime(wanted);
    if (realtime && wanted.resets_on_fork && (!priority || is_a_rung(rules, priority)))
        return 0;
    if (!realtime && is_a_rung(rules, priority))
        priority = 0;
    if (priority < realtime || priority > (realtime ? 99 : 0))
        return EINVAL;
    wanted.priority = (int8_t)priority;

    /* A thread that has read its level in the window and written it back has not chosen to idle. */
    if (rules->step->base.policy == SCHED_IDLE && own->policy == SCHED_IDLE &&
        wanted.policy != SCHED_IDLE)
        return EPERM;
    if (realtime && (priority > own->priority || wanted.policy != own->policy) &&
        priority > task_priority_limit(thread->process))
        return EPERM;
    *own = wanted;
    return 0;
}

void own_level_serve(struct thread *thread, struct thread_rules *rules,
                     struct wire_own_level *request)
{
    thread_observe(thread, rules);
    struct setting own = thread->record->own;

    request->error = 0;
    if (request->priority != WIRE_UNCHANGED)
        request->error = change_policy(thread, rules, request, &own);
    /* The kernel itself allows what RLIMIT_NICE covers. */
    if (request->nice != WIRE_UNCHANGED && request->nice < own.nice)
        request->error = EPERM;
    else if (request->nice != WIRE_UNCHANGED)
        own.nice =
            (int8_t)(request->nice < LEVEL_WEAKEST_NICE ? request->nice : LEVEL_WEAKEST_NICE);

    if (!request->error &&
        (request->priority != WIRE_UNCHANGED || request->nice != WIRE_UNCHANGED)) {
        thread->record->own = own;
        thread->unsettled = true;
    }
    thread_settle(thread, rules);
    own = thread->record->own;
    request->policy = own.policy | (own.resets_on_fork ? SCHED_RESET_ON_FORK : 0);
    request->priority = (int32_t)own.priority;
    request->nice = (int32_t)own.nice;
}
