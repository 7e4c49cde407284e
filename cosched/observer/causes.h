/*
 * The kernel's side: what a wake-up tells of whose work a task does, and of who has waited for
 * whom. The woken task is still in its old state. See records.h.
 */
#pragma once

#include "cosched/observer/records.h"

#define AT_ONCE_NS 1000000 /* a member that asks again so soon was waiting for the answer */

INLINE bool is_proven(const struct observed_task *task, __s64 at_ns)
{
    return task->proven_ns && at_ns - task->proven_ns < OBSERVER_LEARNED_NS;
}

/*
 * A thread that computes, and has either not slept of late or was then woken by the system, may be
 * waiting for the system just as one that the kernel holds in uninterruptible sleep.
 */
INLINE bool sleeps_unusually(const struct observed_task *task, __s64 at_ns)
{
    return task->advice.computes && (at_ns - task->rested_ns > OBSERVER_LEARNED_NS ||
                                     (task->sleeps_for_system && is_proven(task, at_ns)));
}

INLINE void prove(struct observed_task *task, __u32 group, __s64 most_ns, __s64 at_ns)
{
    if (task->delay_ns > OBSERVER_NOTICEABLE_NS)
        task->held_ns += task->delay_ns < most_ns ? task->delay_ns : most_ns;
    task->delay_ns = 0;
    task->serves = group;
    task->proven_ns = at_ns;
}

/* A member's sleep has ended. */
APART int note_answer(__u32 ref, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref), *waker = task ? task_at(task->waker) : 0;

    if (!node || !task)
        return 0;
    bool was_interruptible = task->state == OBSERVED_ASLEEP || task->is_unusual;
    if (waker && !holds_cpus(node, waker) && waker->priority >= OBSERVER_FIRST_NORMAL &&
        (waker->asker == ref ||
         ((waker->cause != CAUSE_OWN || waker->late_ns > OBSERVER_NOTICEABLE_NS) &&
          (task->advice.computes || task->state == OBSERVED_BLOCKED)))) {
        prove(waker, task->advice.group, task->advice.only_launches ? 0 : at_ns - task->sums.at_ns,
              at_ns);
        /* A wait for a disk or a lock tells nothing of its other sleeps. */
        task->sleeps_for_system =
            was_interruptible || (task->sleeps_for_system && is_proven(task, at_ns));
        task->proven_ns = at_ns;
        waker->asker = ref;
    } else if (was_interruptible) {
        task->rested_ns = at_ns;
    }
    return 0;
}

INLINE void set_cause(struct observed_task *task, enum observed_cause cause, bool is_pressing,
                      __s64 at_ns)
{
    task->cause = cause;
    task->seems_pressing = is_pressing || task->advice.is_neighbour;
    task->is_passed_on = false;
    task->asked_ns = at_ns;
}

/* A job hands work to the kernel all the time, and a task that was blocked may only get a lock. */
INLINE void note_request(struct observed_task *task, __u32 ref, struct observed_task *member,
                         bool is_sequel, __s64 at_ns)
{
    bool is_server = !task->of_kernel && task->state != OBSERVED_BLOCKED;

    task->asker = task->waker;
    member->asked = ref;
    /* A lock does not make a process's own work the job's, which may yet block to get it back. */
    if (!task->of_kernel && !is_server && !task->is_unusual && task->cause == CAUSE_OWN)
        return;
    if (is_server && task->cause == CAUSE_JOB && observed_is_pressing(task) &&
        at_ns - task->answered_ns < AT_ONCE_NS && !task->advice.is_quiet)
        prove(task, member->advice.group, at_ns - task->asked_ns, at_ns);
    set_cause(task, CAUSE_JOB, is_server || is_sequel, at_ns);
}

/* Two tasks that wake each other would hand a request back and forth for ever, so it lapses. */
INLINE bool has_request(const struct observed_task *task, __s64 at_ns)
{
    return task->cause != CAUSE_OWN && at_ns - task->asked_ns < OBSERVER_REQUEST_NS &&
           !task->advice.is_quiet;
}

/* A process that merely owes its start to a device, or to another's packet, can run on for hours.
 */
INLINE void outlive_cause(struct observed_task *task, __s64 at_ns)
{
    if (!task->of_kernel && at_ns - task->asked_ns >= OBSERVER_REQUEST_NS &&
        (task->cause == CAUSE_DEVICE || (task->cause == CAUSE_NETWORK && task->is_passed_on)))
        set_cause(task, CAUSE_OWN, false, at_ns);
}

/* An interrupt's end wakes it in the time of whoever runs, so only its name tells its cause. */
INLINE bool runs_softirqs(const struct observed_task *task)
{
    return task->of_kernel && task->name_words[0] == *(const __u32 *)"ksof";
}

/* Of a task that holds no CPU for a group. */
APART int note_cause(__u32 ref, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task)
        return 0;
    struct observed_task *waker = task_at(task->waker), *asker = task_at(task->asker);
    bool is_sequel = task->answered_ns && at_ns - task->answered_ns < OBSERVER_REQUEST_NS;
    bool is_open = has_request(task, at_ns);
    bool is_slept_for =
        is_open && asker && observed_sleeps(asker) && asker->woken_ns <= task->asked_ns;
    bool by_network = task->woken_by == WOKEN_BY_NETWORK;

    /* The scheduler, too, wakes its real-time threads in the time of whoever runs. */
    if (runs_softirqs(task) || task->priority < OBSERVER_FIRST_NORMAL) {
        bool is_interrupt = runs_softirqs(task)
                                ? node->needs_ksoftirqd
                                : task->of_kernel && task->woken_by == WOKEN_BY_DEVICE;
        set_cause(task, is_interrupt ? CAUSE_DEVICE : CAUSE_OWN, is_interrupt, at_ns);
        task->asker = 0;
    } else if (waker && group_of(node, waker)) {
        note_request(task, ref, waker, is_sequel, at_ns);
    } else if (task->state == OBSERVED_BLOCKED && !task->of_kernel &&
               (is_open || task->cause == CAUSE_OWN)) {
        return 0; /* it goes on with the work for which it needed a device or a lock */
    } else if (waker && has_request(waker, at_ns) && (!by_network || waker->cause == CAUSE_JOB)) {
        set_cause(task, waker->cause, observed_is_pressing(waker), waker->asked_ns);
        task->is_passed_on = true;
        task->asker = waker->asker;
    } else if (task->woken_by == WOKEN_BY_DEVICE || by_network) {
        set_cause(task, by_network ? CAUSE_NETWORK : CAUSE_DEVICE,
                  !by_network || is_sequel || task->of_kernel || task->advice.takes_output, at_ns);
        task->asker = is_slept_for ? task->asker : 0;
    } else if (!is_slept_for && !(is_open && at_ns <= observed_resumes_by(task))) {
        /* A request would wake nobody while it waits, or it may be looking for one. */
        set_cause(task, CAUSE_OWN, task->is_in_demand && is_sequel, at_ns);
        if (!is_proven(task, at_ns))
            task->asker = waker && waker->cause == CAUSE_OWN ? waker->asker : 0;
    }
    /* A request that it has worked on before is no sequel to itself. */
    if (task->cause != CAUSE_OWN && task->asked_ns >= task->answered_ns)
        task->is_in_demand = observed_is_pressing(task) && is_sequel;
    return 0;
}

/*
 * Work that passes from task to task, as in a script of short programs, is as old and as late as
 * one long task's would be. A task that has slept by choice, and for no child, has caught up.
 */
APART int inherit_backlog(__u32 ref, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task || !observed_sleeps(task))
        return 0;
    struct observed_task *waker = task_at(task->waker);
    bool has_reaped = waker && waker->ending;
    bool had_to_sleep =
        task->state == OBSERVED_BLOCKED && !task->of_kernel && task->woken_by != WOKEN_BY_TIMER;
    __s64 waited_ns = has_reaped ? waker->sums.waited_ns : 0;
    __s64 slept_ns = at_ns - task->sums.at_ns, idle_ns = slept_ns - waited_ns;
    __s64 late_ns = has_reaped || had_to_sleep ? task->late_ns - (idle_ns > 0 ? idle_ns : 0) : 0;

    /*
     * Any loop waits for a window after its nap, so that counts only once it is behind. A child
     * that has not napped brings back most of what it was handed, which must not count twice.
     */
    if (has_reaped && task->late_ns > OBSERVER_BEHIND_NS && waker->late_ns < task->late_ns)
        late_ns += waker->late_ns < slept_ns ? waker->late_ns : 0;
    task->late_ns = late_ns > 0 ? late_ns : 0;
    if (task->state == OBSERVED_ASLEEP)
        task->delay_ns = 0;
    if (!waker || group_of(node, waker) || waker->priority < OBSERVER_FIRST_NORMAL ||
        task->priority < OBSERVER_FIRST_NORMAL || runs_softirqs(task))
        return 0;
    task->late_ns = waker->late_ns > task->late_ns ? waker->late_ns : task->late_ns;
    task->work_ns = waker->work_ns < task->work_ns ? waker->work_ns : task->work_ns;
    /* The task that answers a thread need not be the one that kept it waiting. */
    if ((task->cause == CAUSE_OWN || task->is_passed_on) && waker->delay_ns > task->delay_ns)
        task->delay_ns = waker->delay_ns;
    return 0;
}
