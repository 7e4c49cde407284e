/*
 * The kernel's side: what each of the scheduler's events does to the records. See records.h.
 *
 * Any event may have been skipped. So each sets a state, and none counts up or down, and a task
 * that is found where it was not thought to be is simply taken to be there.
 */
#pragma once

#include "cosched/observer/causes.h"
#include "cosched/observer/stalls.h"

/* A task as a tracepoint describes it. */
struct sighting {
    __s32 id;
    __u32 priority;
    __u32 name[OBSERVER_NAME_SIZE / 4];
};

INLINE void set_state(struct observed_task *task, enum observed_state state, __s64 at_ns)
{
    task->sums = observed_times_at(task, at_ns);
    task->state = state;
}

/* A long spell outlasts shorter ones for as long as it took itself. */
INLINE void note_spell(struct observed_task *task, __s64 at_ns)
{
    __s64 length_ns = at_ns - task->sums.at_ns;

    if (length_ns > OBSERVER_NOTICEABLE_NS &&
        length_ns + at_ns - task->spell_to_ns >= task->spell_to_ns - task->spell_from_ns) {
        task->spell_from_ns = task->sums.at_ns;
        task->spell_to_ns = at_ns;
    }
}

/* For the running task, once a stretch. Threads that spin on sched_yield() wait as well as run. */
APART int end_stretch(__u32 ref, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task)
        return 0;
    struct observed_group *group = any_group_of(node, task);
    if (group && group->only_watches && !task->is_named) {
        task->is_named = true;
        learn_ids(ref);
        tell(EVENT_CLONE, ref, 0, false);
    }
    task->marks[0] = task->marks[1];
    task->marks[1] = observed_times_at(task, at_ns);
    __s64 length_ns = task->marks[1].at_ns - task->marks[0].at_ns;
    __s64 ran_ns = task->marks[1].ran_ns - task->marks[0].ran_ns;
    __s64 wanted_ns = ran_ns + task->marks[1].waited_ns - task->marks[0].waited_ns;
    if (task->advice.is_helper && 16 * ran_ns >= length_ns &&
        100 * wanted_ns >= OBSERVER_BUSY_PERCENT * length_ns)
        return tell(EVENT_BUSY, ref, 0, true);

    __u32 displaced = cpu_at(node, task->cpu)->displaced;
    struct observed_task *rank = task_at(displaced);
    if (waits_on(rank, task->cpu) && holds_cpus(node, task) &&
        at_ns - rank->sums.at_ns >= OBSERVER_STRETCH_NS)
        tell(EVENT_BUSY, displaced, 0, true);
    return 0;
}

INLINE bool has_cpu(const struct observed_group *group, __u32 number)
{
    return group->cpus[number % OBSERVER_CPUS / 64] >> number % 64 & 1;
}

/*
 * A task that has answered a thread may find its next request by itself. But then it does so soon
 * after the thread has gone to sleep, and that work does not go on for ever.
 */
INLINE bool has_outlived_asker(const struct observed_task *task, const struct observed_task *asker,
                               __s64 at_ns)
{
    __s64 since_ns = asker->sums.at_ns;

    return task->cause == CAUSE_OWN && task->answered_ns < since_ns && observed_sleeps(asker) &&
           (task->asked_ns - since_ns > OBSERVER_REQUEST_NS ||
            at_ns - since_ns > OBSERVER_LEARNED_NS);
}

/* The task is awake on that CPU. */
APART int arrive(__u32 ref, __u32 number, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task)
        return 0;
    struct observed_cpu *cpu = cpu_at(node, number);
    struct observed_group *group = group_of(node, task);
    bool moves = task->cpu != number;

    task->cpu = number;
    if (cpu->queue[task->place % OBSERVER_QUEUE] != ref)
        enqueue(ref);
    if (task->state == OBSERVED_WAITING && any_group_of(node, task))
        note_victim(cpu, task, ref);
    if (group && !task->advice.is_outside) {
        if ((moves || task->state == OBSERVED_RUNNING) && !has_cpu(group, number))
            tell(EVENT_STRAYED, ref, 0, true);
        if (task->state == OBSERVED_WAITING && task->advice.is_rank)
            cpu->displaced = ref;
        else if (task->state == OBSERVED_WAITING)
            cpu->behind = ref;
        return 0;
    }
    cpu->stirred_ns = at_ns;
    task->held_mark_ns = cpu->held_ns - (at_ns - task->sums.at_ns);
    if (task->state != OBSERVED_WAITING || task->priority < OBSERVER_FIRST_NORMAL)
        return 0;
    struct observed_task *asker = task_at(task->asker);
    if (asker && has_outlived_asker(task, asker, at_ns)) {
        task->asker = 0;
        asker = 0;
    }
    if (node->listens_to_all ||
        (!task->advice.is_quiet &&
         (observed_is_pressing(task) || (asker && observed_is_slept_for(task, asker->state)))))
        cpu->wanted = ref;
    return 0;
}

INLINE bool is_favored(struct observed_node *node, const struct observed_task *task)
{
    struct observed_group *group = group_of(node, task);

    return group && group->is_favored && !task->advice.is_outside;
}

INLINE void tell_if_held(struct observed_node *node, __u32 number)
{
    struct observed_cpu *cpu = cpu_at(node, number);
    __u32 wanted = cpu->wanted;
    struct observed_task *current = wanted ? task_at(cpu->current) : 0;

    if (!current || !holds_cpus(node, current))
        return;
    cpu->wanted = 0;
    if (node->listens && is_favored(node, current) && waits_on(task_at(wanted), number))
        tell(EVENT_WAIT, wanted, 0, true);
}

/* On a CPU that is not watched, only members are followed, and those that they deal with. */
INLINE bool keeps_following(struct observed_node *node, struct observed_task *task, __u32 number)
{
    if (cpu_at(node, number)->watched || any_group_of(node, task) || task->asker || task->waker ||
        task->unannounced)
        return true;
    if (task->state != OBSERVED_ASLEEP)
        task->state = OBSERVED_ASLEEP;
    return false;
}

/* The record of a task that is to be followed on that CPU, or 0. */
INLINE __u32 follow(struct observed_node *node, __s32 id, __u32 number)
{
    __u32 ref = find(id);
    struct observed_task *task = task_at(ref);

    if (!task)
        return id && cpu_at(node, number)->watched ? make(id) : 0;
    if (task->state == OBSERVED_DEAD)
        return make(id); /* another has its id, and we have missed that one's birth */
    return keeps_following(node, task, number) ? ref : 0;
}

INLINE void describe(struct observed_task *task, __u32 ref, const struct sighting *seen)
{
    task->priority = seen->priority;
    if (names_differ(task->name_words, seen->name)) {
        __builtin_memcpy(task->name_words, seen->name, sizeof(seen->name));
        note_name(ref);
    }
}

/* The running task is waking another, or an interrupt is. */
INLINE void on_waking(struct observed_node *node, __s32 id)
{
    if (node->only_watches)
        return;
    struct observed_cpu *cpu = cpu_at(node, this_cpu());
    /* Around a rest, the programs that tell of interrupts may be missing while this one runs. */
    __u32 source = cpu->in_timer || node->rests ? WOKEN_BY_TIMER
                   : cpu->in_interrupt          ? WOKEN_BY_DEVICE
                   : cpu->in_softirq            ? cpu->softirq_source
                                                : WOKEN_BY_TASK;
    bool by_task = source == WOKEN_BY_TASK || (source == WOKEN_BY_NETWORK && cpu->sends_packet);
    __u32 waker = by_task ? cpu->current : 0, ref = find(id);
    bool matters = waker || source == WOKEN_BY_DEVICE || source == WOKEN_BY_NETWORK;
    struct observed_task *task = task_at(ref || !matters ? ref : make(id));

    if (task) {
        task->woken_by = source;
        task->waker = waker;
    }
}

/* The task has been put on that CPU's run queue. */
INLINE void on_wakeup(struct observed_node *node, const struct sighting *seen, __u32 number)
{
    __u32 ref = follow(node, seen->id, number);
    struct observed_task *task = task_at(ref);

    if (!task)
        return;
    __s64 at_ns = now_ns();
    bool was_awake = task->cpu == number &&
                     (task->state == OBSERVED_WAITING || cpu_at(node, number)->current == ref);

    describe(task, ref, seen);
    if (!was_awake && at_ns > observed_resumes_by(task))
        task->work_ns = at_ns;
    if (task->waker == ref)
        task->waker = 0;
    if (group_of(node, task) && !was_awake)
        note_answer(ref, at_ns);
    if (!node->only_watches && !holds_cpus(node, task)) {
        note_cause(ref, at_ns);
        inherit_backlog(ref, at_ns);
    } else if (task->state == OBSERVED_ASLEEP) {
        task->delay_ns = 0;
    }
    task->waker = 0;
    if (task->state == OBSERVED_BLOCKED && group_of(node, task))
        note_spell(task, at_ns);
    if (!was_awake) {
        task->woken_ns = at_ns;
        set_state(task, OBSERVED_WAITING, at_ns);
    }
    arrive(ref, number, at_ns);
    tell_if_held(node, number);
}

/* A task that is being woken is moved first, while it is still asleep. */
INLINE void on_migration(struct observed_node *node, __s32 id, __u32 number)
{
    __u32 ref = find(id);
    struct observed_task *task = task_at(ref);

    if (task && task->state == OBSERVED_WAITING && keeps_following(node, task, number)) {
        __s64 at_ns = now_ns();
        charge(cpu_at(node, task->cpu)->current, task->cpu, at_ns);
        arrive(ref, number, at_ns);
        tell_if_held(node, number);
    }
}

/* The running task leaves its CPU. */
APART int leave(__u32 ref, __u32 state, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);
    __u32 number = this_cpu();

    if (!node || !task)
        return 0;
    struct observed_cpu *cpu = cpu_at(node, number);
    struct observed_task *rank = task_at(cpu->displaced);

    if (!task->process || !task->advice.group)
        learn_ids(ref);
    charge(ref, number, at_ns);
    if (task->unannounced)
        tell_change();
    task->unannounced = false;
    if (rank && task->state == OBSERVED_RUNNING && waits_on(rank, number))
        task->taken_ns +=
            at_ns - (rank->sums.at_ns > task->sums.at_ns ? rank->sums.at_ns : task->sums.at_ns);
    if (at_ns - task->marks[1].at_ns >= OBSERVER_STRETCH_NS)
        end_stretch(ref, at_ns);
    if (task->state == OBSERVED_RUNNING && holds_cpus(node, task))
        cpu->held_ns += at_ns - task->sums.at_ns;
    else if (task->state == OBSERVED_RUNNING && task->priority < OBSERVER_FIRST_NORMAL)
        cpu->realtime_ns += at_ns - task->sums.at_ns;
    task->is_unusual = state == OBSERVED_ASLEEP && sleeps_unusually(task, at_ns);
    set_state(task, task->is_unusual ? OBSERVED_BLOCKED : state, at_ns);
    if (state == OBSERVED_WAITING) {
        outlive_cause(task, at_ns);
        return arrive(ref, number, at_ns);
    }
    if (state == OBSERVED_DEAD && any_group_of(node, task) && observed_seems_busy(task))
        __sync_fetch_and_add(&node->unenrolled_ns[task->advice.group % OBSERVER_GROUPS],
                             task->sums.ran_ns + task->sums.waited_ns);
    if (task->state == OBSERVED_BLOCKED || !holds_cpus(node, task))
        cpu->stirred_ns = at_ns;
    if (task->cause != CAUSE_OWN)
        task->answered_ns = at_ns;
    if (node->awaited_ns && task->work_ns <= node->awaited_ns && cpu->watched &&
        task->priority >= OBSERVER_FIRST_NORMAL && !holds_cpus(node, task) &&
        at_ns - task->woken_ns >= OBSERVER_PIECE_NS)
        tell(EVENT_DONE, ref, 0, true);
    return 0;
}

APART int enter(__u32 ref, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task)
        return 0;
    if (task->state == OBSERVED_WAITING && !holds_cpus(node, task)) {
        __s64 held_ns = cpu_at(node, task->cpu)->held_ns - task->held_mark_ns;
        held_ns = held_ns < at_ns - task->sums.at_ns ? held_ns : at_ns - task->sums.at_ns;
        task->delay_ns += held_ns;
        task->late_ns += held_ns;
        if (!group_of(node, task))
            note_spell(task, at_ns);
    }
    if (task->state != OBSERVED_WAITING && task->state != OBSERVED_RUNNING)
        task->woken_ns = task->work_ns = at_ns;
    set_state(task, OBSERVED_RUNNING, at_ns);
    return arrive(ref, this_cpu(), at_ns);
}

/* A member that sleeps may be waiting for a task that it has woken or, if blocked, for any. */
APART int note_sleep(__u32 ref)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref), *asked = task ? task_at(task->asked) : 0;

    if (!node || !task)
        return 0;
    if (asked && asked->state == OBSERVED_WAITING && asked->asker && !asked->advice.is_quiet) {
        cpu_at(node, asked->cpu)->wanted = task->asked;
        tell_if_held(node, asked->cpu);
    }
    task->asked = 0;
    struct observed_group *group = group_of(node, task);
    if (node->listens && task->state == OBSERVED_BLOCKED &&
        task->sums.at_ns >= node->blocks_muted_ns &&
        (group ? group->is_favored : observed_blocks_job(task)))
        tell(EVENT_STALL, ref, OBSERVED_BLOCKED, true);
    return 0;
}

/* Whoever we took to be running has left unseen. */
INLINE void forget_current(struct observed_cpu *cpu, __u32 number)
{
    struct observed_task *task = task_at(cpu->current);

    if (task && task->state == OBSERVED_RUNNING && task->cpu == number)
        set_state(task, OBSERVED_ASLEEP, now_ns());
    cpu->current = 0;
}

INLINE void on_switch(struct observed_node *node, const struct sighting *last,
                      enum observed_state state, const struct sighting *next)
{
    __u32 number = this_cpu();
    struct observed_cpu *cpu = cpu_at(node, number);

    if (cpu->current_id != last->id)
        forget_current(cpu, number);
    __u32 left = follow(node, last->id, number), entered = follow(node, next->id, number);
    struct observed_task *leaver = task_at(left), *enterer = task_at(entered);

    cpu->switches++;
    cpu->current_id = next->id;
    cpu->current = entered;
    cpu->in_interrupt = cpu->in_timer = cpu->in_softirq = false;
    cpu->interrupted_ns = 0;
    if (!left &&
        !entered) /* of two pointers, clang would take an OR, which older verifiers reject */
        return;
    __s64 at_ns = now_ns();
    if (leaver) {
        describe(leaver, left, last);
        leave(left, state, at_ns);
    }
    if (enterer) {
        describe(enterer, entered, next);
        enter(entered, at_ns);
    }
    if (node->only_watches)
        return;
    if (state == OBSERVED_ASLEEP || state == OBSERVED_BLOCKED)
        note_sleep(left);
    tell_if_held(node, number);
}

/* The running member may be spinning for the one that it keeps waiting. */
APART int tell_if_behind(__u32 ref, __s64 at_ns)
{
    struct observed_node *node = the_node();
    struct observed_task *task = task_at(ref);

    if (!node || !task || !waits_on(task, this_cpu()) || !holds_cpus(node, task) ||
        at_ns - task->sums.at_ns < OBSERVER_SLICE_NS)
        return 0;
    cpu_at(node, task->cpu)->stirred_ns = at_ns;
    return tell(EVENT_STALL, ref, OBSERVED_WAITING, true);
}

/* A timer has interrupted the task of that id. A rank that spins has no other events. */
INLINE void on_tick(struct observed_node *node, __s32 id)
{
    __u32 number = this_cpu();
    struct observed_cpu *cpu = cpu_at(node, number);

    if (cpu->current_id != id)
        forget_current(cpu, number);
    cpu->current_id = id;
    __u32 ref = cpu->current ? cpu->current : find(id);
    struct observed_task *task = task_at(ref);
    if (!task || task->state == OBSERVED_DEAD)
        return;
    __s64 at_ns = now_ns();
    struct observed_group *group = any_group_of(node, task);
    charge(cpu->current, number, at_ns);
    if (!group)
        return;
    cpu->current = ref;
    if (task->state != OBSERVED_RUNNING || task->cpu != number)
        enter(ref, at_ns);
    else if (!task->advice.is_outside && !has_cpu(group, number))
        tell(EVENT_STRAYED, ref, 0, true); /* it came here while that was not to be told */
    if (at_ns - task->marks[1].at_ns >= OBSERVER_STRETCH_NS)
        end_stretch(ref, at_ns);
    if (group->takes_turns && !task->advice.is_outside) {
        tell_if_behind(cpu->displaced, at_ns);
        tell_if_behind(cpu->behind, at_ns);
    }
}

/* The running task, `maker_id`, has made another. */
INLINE void on_birth(struct observed_node *node, __s32 maker_id, __s32 id, bool is_thread)
{
    __u32 ref = make(id), made_by = find(maker_id);
    struct observed_task *task = task_at(ref), *maker = task_at(made_by);
    struct observed_group *group = maker ? any_group_of(node, maker) : 0;

    if (!task)
        return;
    task->waker = made_by;
    task->maker = made_by ? made_by : make(maker_id);
    learn_ids(task->maker);
    maker = task_at(task->maker);
    task->account = maker && maker->account == ACCOUNT_USERS ? ACCOUNT_USERS : ACCOUNT_UNSEEN;
    task->is_named = maker && !group && maker->heirs;
    task->heirs = task->is_named ? HEIRS_OF_HEIR : HEIRS_UNKNOWN;
    task->cpu = this_cpu();
    task->unannounced = !group;
    if (maker && group && !group->is_full) {
        maker->has_given_birth = true;
        task->advice.group = maker->advice.group;
        task->advice.is_outside = maker->advice.is_outside;
        tell(is_thread ? EVENT_CLONE : EVENT_BIRTH, ref, (__s32)made_by, true);
    }
}

/* Follows each birth, and cannot be skipped as that can. */
INLINE void on_fork(__s32 maker_id)
{
    __u32 ref = find(maker_id);
    struct observed_task *maker = task_at(ref);

    if (maker && !maker->has_given_birth)
        tell(EVENT_DOUBT, ref, 0, true);
    if (maker)
        maker->has_given_birth = false;
}

INLINE void on_cgroup_move(__s32 id)
{
    __u32 ref = find(id);
    struct observed_task *task = task_at(ref);

    if (task)
        task->maker = task->is_named = task->heirs = 0;
    tell(EVENT_DOUBT, ref, 0, true);
}

/* A thread that calls exec() beside others takes over the id of the first, which has ended. */
INLINE void on_exec(struct observed_node *node, __s32 id, __s32 old_id)
{
    __u32 ref = find(old_id);
    struct observed_task *old = task_at(ref);

    if (id == old_id)
        learn_ids(ref);
    if (old)
        old->sleeps_for_system = false;
    if (old && !any_group_of(node, old) && old->heirs != HEIRS_OF_HEIR)
        old->is_named = old->heirs = 0;
    if (old && id != old_id) {
        __u32 group = old->advice.group;
        struct observed_task *task = task_at(ref = make(id));
        old->state = OBSERVED_DEAD;
        if (task)
            task->advice.group = group;
    }
    if (old && group_of(node, old))
        tell(EVENT_EXEC, ref, old_id, true);
}

/* The running task renames a thread of its process, or ends. */
INLINE void on_change(struct observed_node *node, enum observer_event_kind kind, __s32 id,
                      bool is_first_thread)
{
    __u32 ref = find(id);
    struct observed_task *task = task_at(ref);
    struct observed_group *group = task ? any_group_of(node, task) : 0;

    if (task && kind == EVENT_EXIT)
        task->ending = true;
    if (!group)
        tell_change();
    else if (kind == EVENT_EXIT ? is_first_thread : group->has_names)
        tell(kind, ref, 0, true);
}

/* The running task waits for the one of that id. */
INLINE void on_question(struct observed_node *node, __s32 id)
{
    if (!node->question.kind || (__s32)current_ids(node) != node->reader)
        return;
    __u32 ref = find(id);
    node->question.ref = ref || node->question.kind != QUESTION_RECORD ? ref : make(id);
    node->question.id = id;
    node->question.kind = QUESTION_NONE;
}
