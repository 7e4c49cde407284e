/*
 * The kernel's side: finding a task's record, listing it on its CPU, and telling the reader. This
 * is plain C, which the simulated node runs too. Whoever includes it first defines:
 *
 *     the_node(), task_at(ref), now_ns(), this_cpu(), current_ids(node), ring_send(event, wakes),
 *     and APART, for a function that the verifier is to check only once.
 *
 * There are no locks. Two CPUs may rarely take one record or one place, and the loser is recorded
 * anew at its next event.
 */
#pragma once

#include "cosched/observer/shared.h"

#include <stdbool.h>

#define SETS (OBSERVER_TASKS / OBSERVER_WAYS)
#define CHANGE_COST_NS 1000000LL
#define CHANGES_AT_ONCE_NS (1000 * CHANGE_COST_NS)
#define INLINE static inline __attribute__((always_inline))

INLINE struct observed_cpu *cpu_at(struct observed_node *node, __u32 number)
{
    return &node->cpus[number % OBSERVER_CPUS];
}

INLINE struct observed_group *any_group_of(struct observed_node *node,
                                           const struct observed_task *task)
{
    __u32 tag = task->advice.group;
    struct observed_group *group = &node->groups[tag % OBSERVER_GROUPS];

    return tag && group->tag == tag ? group : 0;
}

INLINE struct observed_group *group_of(struct observed_node *node, const struct observed_task *task)
{
    struct observed_group *group = any_group_of(node, task);

    return group && !group->only_watches ? group : 0;
}

INLINE bool holds_cpus(struct observed_node *node, const struct observed_task *task)
{
    return group_of(node, task) && !task->advice.is_outside;
}

INLINE bool waits_on(const struct observed_task *task, __u32 cpu)
{
    return task && task->state == OBSERVED_WAITING && task->cpu == cpu;
}

INLINE bool names_differ(const __u32 *one, const __u32 *other)
{
    return (one[0] ^ other[0]) | (one[1] ^ other[1]) | (one[2] ^ other[2]) | (one[3] ^ other[3]);
}

APART __u32 find(__s32 id)
{
    struct observed_node *node = the_node();
    __u32 set = (__u32)id % SETS;

    for (__u32 way = 0; node && id && way < OBSERVER_WAYS; way++)
        if (node->ids[set][way] == id)
            return 1 + set * OBSERVER_WAYS + way;
    return 0;
}

/* The lower it is, the less the record would be missed. */
APART __s64 worth(__u32 ref)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task || !task->id || task->state == OBSERVED_DEAD)
        return 0;
    /* Nothing limits a watched group's births in time, so its other threads give way like any task.
     */
    if (group_of(node, task) || (task->advice.is_rank && any_group_of(node, task)))
        return __INT64_MAX__;
    return task->sums.at_ns + (task->state == OBSERVED_ASLEEP ? 0 : __INT64_MAX__ / 2);
}

/* A blank record, in the place of any that the id has had. */
APART __u32 make(__s32 id)
{
    struct observed_node *node = the_node();
    __u32 first = 1 + (__u32)id % SETS * OBSERVER_WAYS, ref = find(id);
    __s64 least = ref ? 0 : __INT64_MAX__;

    if (!node || !id)
        return 0;
    for (__u32 way = 0; way < OBSERVER_WAYS && least; way++) {
        __s64 its = worth(first + way);
        if (its < least) {
            least = its;
            ref = first + way;
        }
    }
    struct observed_task *task = task_at(ref);
    if (!task) {
        node->lost_tasks++;
        return 0;
    }
    __builtin_memset(task, 0, sizeof(*task));
    task->id = id;
    task->tid = node->namespace_inode ? 0 : id;
    task->born_ns = task->sums.at_ns = task->marks[0].at_ns = task->marks[1].at_ns = now_ns();
    task->woken_ns = task->work_ns = task->rested_ns = task->born_ns;
    node->ids[(__u32)id % SETS][(ref - 1) % OBSERVER_WAYS] = id;
    return ref;
}

/* Whether it is listed there, and is awake or has become blocked after that time. */
APART int is_in_place(__u32 ref, __u32 cpu, __u32 place, __s64 since_ns)
{
    struct observed_task *task = task_at(ref);

    return task && task->cpu == cpu && task->place == place && task->state != OBSERVED_ASLEEP &&
           task->state != OBSERVED_DEAD &&
           (task->state != OBSERVED_BLOCKED || task->sums.at_ns > since_ns);
}

/*
 * Nothing is ever taken out of a queue, so no missed event can leave a place taken. Any number of
 * tasks can stay blocked for any time, so an old block gives way at once, and then any other.
 */
APART int enqueue(__u32 ref)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task)
        return 0;
    struct observed_cpu *cpu = cpu_at(node, task->cpu);
    for (int i = 0; i < 2 * OBSERVER_QUEUE; i++) {
        __u32 place = cpu->hand++ % OBSERVER_QUEUE;
        __s64 since_ns =
            i < OBSERVER_QUEUE ? task->sums.at_ns - OBSERVER_REQUEST_NS : __INT64_MAX__;
        if (!is_in_place(cpu->queue[place], task->cpu, place, since_ns)) {
            task->place = place;
            cpu->queue[place] = ref;
            return 0;
        }
    }
    cpu->overflows++;
    return 0;
}

/* The kernel's own threads are named for their CPU or device, but for those of RCU. */
APART int note_name(__u32 ref)
{
    struct observed_task *task = task_at(ref);

    if (!task)
        return 0;
    task->of_kernel = task->name[0] == 'r' && task->name[1] == 'c' && task->name[2] == 'u';
    for (int i = 0; i < OBSERVER_NAME_SIZE && task->name[i]; i++)
        task->of_kernel |= task->name[i] == '/';
    return 0;
}

APART int tell(__u32 kind, __u32 ref, __s32 other, int wakes)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);
    struct observed_group *group = node && task ? group_of(node, task) : 0;

    if (!task || (kind < EVENT_WAIT && wakes && !(group && group->is_followed)))
        return 0;
    struct observer_event event = {kind, ref, task->advice.group, task->id, other};
    if (node && !ring_send(&event, wakes))
        node->lost_events++;
    return 0;
}

/* Of the running process. Anybody can cause these at any rate, so too many are left out. */
APART int tell_change(void)
{
    struct observed_node *node = the_node();
    struct observer_event event = {.kind = EVENT_CHANGE};
    __s64 at_ns = now_ns();

    if (!node || at_ns < node->changes_lost_until_ns)
        return 0;
    event.other = (__s32)(current_ids(node) >> 32);
    if (!event.other)
        return 0;
    __s64 paid_ns =
        CHANGE_COST_NS + (node->changes_paid_ns > at_ns ? node->changes_paid_ns : at_ns);
    node->changes_paid_ns = paid_ns;
    if (paid_ns > at_ns + CHANGES_AT_ONCE_NS || !ring_send(&event, false))
        node->changes_lost_until_ns = paid_ns;
    return 0;
}
