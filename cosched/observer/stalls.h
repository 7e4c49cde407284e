/*
 * The kernel's side: who has kept a member from its CPU, and for how long. See records.h. Whoever
 * includes this also defines stalls_here(), current_uid() and current_is_kthread().
 */
#pragma once

#include "cosched/observer/records.h"

#define LONGEST_ENTRY_NS (1U << 30)
#define ALWAYS_TIMED_NS 1000000

/* What can be had only of the running task. */
APART int learn_ids(__u32 ref)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task)
        return 0;
    if (!task->process) {
        __u64 ids = current_ids(node);
        task->tid = (__s32)ids;
        task->process = ids ? (__s32)(ids >> 32) : -1;
    }
    if (task->account != ACCOUNT_USERS)
        task->account = current_uid() <= OBSERVER_LAST_SYSTEM_UID ? ACCOUNT_SYSTEMS : ACCOUNT_USERS;
    if (task->of_kernel && task->account == ACCOUNT_SYSTEMS && !task->is_kthread && !task->ending)
        task->is_kthread = current_is_kthread();
    return 0;
}

/* The entry of that number, if the reader has not begun to read it and it is about those two. */
INLINE struct observed_stall *find_open(struct observed_stalls *log, __u16 number, __u32 victim,
                                        __u32 taker)
{
    struct observed_stall *stall = &log->entries[number % OBSERVER_STALLS];

    return (__u16)(number - log->closed) < (__u16)(log->produced - log->closed) &&
                   stall->victim == victim && stall->taker == taker &&
                   stall->length_ns < LONGEST_ENTRY_NS
               ? stall
               : 0;
}

/* In a favored span, that would be noise of our own. */
INLINE bool may_wake_for(const struct observed_task *victim)
{
    struct observed_node *node = the_node();
    struct observed_group *group = node ? group_of(node, victim) : 0;

    return !group || !group->is_favored;
}

/* A step's helpers of one name are one cause, so in a crowded log the first stands for them all. */
APART __u32 find_stand_in(__u32 ref, __u32 group)
{
    struct observed_stalls *log = stalls_here();
    struct observed_task *task = task_at(ref), *other = log ? task_at(log->stand_in) : 0;

    if (!log || !task || task->advice.group != group)
        return ref;
    if (!other || other->advice.group != group || other->advice.is_rank ||
        names_differ(task->name_words, other->name_words))
        log->stand_in = ref;
    return log->stand_in;
}

APART int append_stall(__u32 ref, __u32 taker, __s64 from_ns, __u32 length_ns)
{
    struct observed_stalls *log = stalls_here();
    struct observed_task *victim = task_at(ref), *task = task_at(taker);

    if (!log || !victim)
        return 0;
    __u16 used = log->produced - log->consumed;
    if (used >= OBSERVER_STALLS) {
        log->overflows++;
        return 0;
    }
    struct observed_stall *stall = &log->entries[log->produced % OBSERVER_STALLS];
    *stall = (struct observed_stall){from_ns, length_ns,    !from_ns, victim->advice.group,
                                     taker,   .victim = ref};
    if (task) {
        stall->taker_id = task->id;
        stall->is_realtime = task->priority < OBSERVER_FIRST_NORMAL;
    }
    __asm__ volatile("" ::: "memory"); /* the entry comes before the count */
    log->produced++;
    if (used == OBSERVER_STALLS * 3 / 4 && may_wake_for(victim))
        tell(EVENT_STALLS, ref, 0, true);
    return 1;
}

/*
 * The member has been kept from its CPU since `began_ns`, and by that taker since `from_ns`. A log
 * that is half full keeps its room for long stalls, and for sums.
 */
APART int log_stall(__u32 victim, __u32 taker, __s64 began_ns, __s64 from_ns, __s64 at_ns)
{
    struct observed_stalls *log = stalls_here();

    if (!log || at_ns <= from_ns)
        return 0;
    __u32 length_ns = at_ns - from_ns < LONGEST_ENTRY_NS ? at_ns - from_ns : LONGEST_ENTRY_NS;
    struct observed_stall *last = find_open(log, log->produced - 1, victim, taker);
    if (last && last->from_ns + last->length_ns == from_ns) {
        last->length_ns += length_ns;
        return 0;
    }
    bool has_room = (__u16)(log->produced - log->consumed) < OBSERVER_STALLS / 2;
    if (length_ns >= ALWAYS_TIMED_NS || (has_room && at_ns - began_ns >= OBSERVER_BRIEF_NS))
        return append_stall(victim, taker, at_ns - length_ns, length_ns);

    struct observed_task *stalled = has_room ? 0 : task_at(victim);
    if (stalled)
        taker = find_stand_in(taker, stalled->advice.group);
    __u16 *open = &log->sums[(taker ^ taker >> 12 ^ victim * 5) % OBSERVER_SUMS];
    struct observed_stall *sum = find_open(log, *open, victim, taker);
    if (sum && !sum->from_ns) {
        sum->length_ns += length_ns;
        sum->briefs++;
    } else if (append_stall(victim, taker, 0, length_ns)) {
        *open = log->produced - 1;
    }
    return 0;
}

/* The member waits on that CPU. Where several do, a rank's wait is the one that counts. */
INLINE void note_victim(struct observed_cpu *cpu, const struct observed_task *task, __u32 ref)
{
    struct observed_task *other = task_at(cpu->victim);

    if (!other || !waits_on(other, task->cpu) || task->advice.is_rank > other->advice.is_rank)
        cpu->victim = ref;
}

/* The task has had that CPU until now. A step's threads that share its work are no noise. */
APART int charge(__u32 ref, __u32 number, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task || task->state != OBSERVED_RUNNING)
        return 0;
    struct observed_cpu *cpu = cpu_at(node, number);
    struct observed_task *victim = task_at(cpu->victim);
    if (!victim || !waits_on(victim, number) ||
        (task->advice.group == victim->advice.group &&
         task->advice.is_rank >= victim->advice.is_rank))
        return 0;
    __s64 from_ns = task->sums.at_ns > cpu->charged_ns ? task->sums.at_ns : cpu->charged_ns;
    from_ns = victim->sums.at_ns > from_ns ? victim->sums.at_ns : from_ns;
    cpu->charged_ns = at_ns;
    log_stall(cpu->victim, ref, victim->sums.at_ns, from_ns, at_ns);

    /* It may be gone before the reader next looks, and only /proc knows whose work it does. */
    if (number == this_cpu())
        learn_ids(ref);
    if (task->is_named || task->process < 0 || (task->of_kernel && task->is_kthread) ||
        any_group_of(node, task))
        return 0;
    cpu->unnamed_ns += at_ns - from_ns;
    if (cpu->unnamed_ns < OBSERVER_UNNAMED_NS)
        return 0;
    cpu->unnamed_ns = 0;
    return tell(EVENT_UNNAMED, ref, 0, may_wake_for(victim));
}

/* One that comes in the middle of a softirq is a part of that. */
INLINE void on_interrupt(struct observed_cpu *cpu, __u32 taker)
{
    if (cpu->in_softirq)
        return;
    cpu->interrupt = taker;
    cpu->interrupted_ns = cpu->current ? now_ns() : 0;
}

INLINE void on_interrupt_end(struct observed_node *node, struct observed_cpu *cpu)
{
    __s64 from_ns = cpu->interrupted_ns;
    struct observed_task *task = from_ns && !cpu->in_softirq ? task_at(cpu->current) : 0;

    if (!task)
        return;
    cpu->interrupted_ns = 0;
    if (any_group_of(node, task))
        log_stall(cpu->current, cpu->interrupt, from_ns, from_ns, now_ns());
}
