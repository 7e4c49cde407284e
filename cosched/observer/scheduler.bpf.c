/*
 * The programs that the kernel runs at the scheduler's tracepoints. They declare no licence, and so
 * read only a tracepoint's own record, never a task_struct. A classic program must return 1, or
 * others who use its tracepoint lose their events.
 */
#include "cosched/observer/kthread.h"
#include "cosched/observer/shared.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <stdbool.h>

#define CLONE_THREAD 0x10000
#define STATE_ANY 0xff
#define STATE_BLOCKED 0x02
#define STATE_DEAD 0x30
#define SOFTIRQ_TIMER 1
#define SOFTIRQ_NET_RX 3
#define SOFTIRQ_SCHED 7 /* those from here on are housekeeping */

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct observed_node));
} node SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, OBSERVER_TASKS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct observed_task));
} tasks SEC(".maps");

/* The loader gives it an entry for each CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct observed_stalls));
} stalls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, OBSERVER_RING_BYTES);
} events SEC(".maps");

#define APART __attribute__((noinline))

static __always_inline struct observed_node *the_node(void)
{
    return bpf_map_lookup_elem(&node, &(__u32){0});
}

static __always_inline struct observed_task *task_at(__u32 ref)
{
    return bpf_map_lookup_elem(&tasks, &(__u32){ref - 1});
}

static __always_inline __s64 now_ns(void)
{
    return (__s64)bpf_ktime_get_ns();
}

static __always_inline __u32 this_cpu(void)
{
    return bpf_get_smp_processor_id();
}

static __always_inline struct observed_stalls *stalls_here(void)
{
    return bpf_map_lookup_elem(&stalls, &(__u32){this_cpu()});
}

static __always_inline __u32 current_uid(void)
{
    return (__u32)bpf_get_current_uid_gid();
}

/* The running task's process, above its tid, as the reader knows them; or 0. */
static __always_inline __u64 current_ids(const struct observed_node *shared)
{
    struct bpf_pidns_info ids = {0};

    if (!shared->namespace_inode)
        return bpf_get_current_pid_tgid();
    bpf_get_ns_current_pid_tgid(shared->namespace_device, shared->namespace_inode, &ids,
                                sizeof(ids));
    return (__u64)ids.tgid << 32 | ids.pid;
}

static __always_inline bool ring_send(struct observer_event *event, bool wakes)
{
    return !bpf_ringbuf_output(&events, event, sizeof(*event),
                               wakes ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

#include "cosched/observer/accounts.h"

/* The loader finds where this kernel has these fields. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct trace_event_raw_sched_switch {
    char prev_comm[OBSERVER_NAME_SIZE], next_comm[OBSERVER_NAME_SIZE];
    int prev_pid, prev_prio, next_pid, next_prio;
    long prev_state;
};

struct trace_event_raw_sched_wakeup_template {
    char comm[OBSERVER_NAME_SIZE];
    int pid, prio, target_cpu;
};

struct trace_event_raw_sched_migrate_task {
    int pid, dest_cpu;
};

struct trace_event_raw_sched_process_wait {
    int pid;
};

struct trace_event_raw_cgroup_migrate {
    int pid;
};

struct trace_event_raw_task_newtask {
    int pid;
    unsigned long clone_flags;
};
#pragma clang attribute pop

/*
 * Older verifiers allow no pointer into a record. So each word must have a relocation of its own,
 * which clang gives only to an index straight after the field's name.
 */
#define WORD(field, i) (*(const volatile __u32 *)&record->field[4 * (i)])
#define WORDS(field) WORD(field, 0), WORD(field, 1), WORD(field, 2), WORD(field, 3)

/* NULL until the reader has said who it is. */
static __always_inline struct observed_node *begin(void)
{
    struct observed_node *shared = the_node();

    return shared && shared->reader ? shared : NULL;
}

static __always_inline __s32 current_id(void)
{
    return (__s32)bpf_get_current_pid_tgid();
}

SEC("tp/sched/sched_switch")
int cosched_switch(struct trace_event_raw_sched_switch *record)
{
    struct sighting last = {record->prev_pid, record->prev_prio, {WORDS(prev_comm)}};
    struct sighting next = {record->next_pid, record->next_prio, {WORDS(next_comm)}};
    long state = record->prev_state;
    struct observed_node *shared = begin();

    if (shared)
        on_switch(shared, &last,
                  state & STATE_DEAD      ? OBSERVED_DEAD
                  : state & STATE_BLOCKED ? OBSERVED_BLOCKED
                  : state & STATE_ANY     ? OBSERVED_ASLEEP
                                          : OBSERVED_WAITING,
                  &next);
    return 1;
}

SEC("tp/sched/sched_waking")
int cosched_waking(struct trace_event_raw_sched_wakeup_template *record)
{
    struct observed_node *shared = begin();

    if (shared)
        on_waking(shared, record->pid);
    return 1;
}

SEC("tp/sched/sched_wakeup,sched/sched_wakeup_new")
int cosched_wakeup(struct trace_event_raw_sched_wakeup_template *record)
{
    struct sighting seen = {record->pid, record->prio, {WORDS(comm)}};
    struct observed_node *shared = begin();

    if (shared)
        on_wakeup(shared, &seen, record->target_cpu);
    return 1;
}

SEC("tp/sched/sched_migrate_task")
int cosched_migrate(struct trace_event_raw_sched_migrate_task *record)
{
    struct observed_node *shared = begin();

    if (shared)
        on_migration(shared, record->pid, record->dest_cpu);
    return 1;
}

SEC("tp/task/task_newtask")
int cosched_birth(struct trace_event_raw_task_newtask *record)
{
    struct observed_node *shared = begin();

    if (shared)
        on_birth(shared, current_id(), record->pid, record->clone_flags & CLONE_THREAD);
    return 1;
}

SEC("tp/cgroup/cgroup_attach_task")
int cosched_move(struct trace_event_raw_cgroup_migrate *record)
{
    on_cgroup_move(record->pid);
    return 1;
}

SEC("tp/sched/sched_process_wait")
int cosched_ask(struct trace_event_raw_sched_process_wait *record)
{
    struct observed_node *shared = begin();

    if (shared)
        on_question(shared, record->pid);
    return 1;
}

/* Raw programs are cheaper, and are not skipped for another's sake, but get only numbers. */

SEC("raw_tp/sched_process_fork")
int cosched_fork(void)
{
    on_fork(current_id());
    return 0;
}

SEC("raw_tp/sched_process_exec")
int cosched_exec(struct bpf_raw_tracepoint_args *arguments)
{
    struct observed_node *shared = begin();

    if (shared)
        on_exec(shared, current_id(), (__s32)arguments->args[1]);
    return 0;
}

static __always_inline int changed(enum observer_event_kind kind)
{
    struct observed_node *shared = begin();
    __u64 ids = bpf_get_current_pid_tgid();

    if (shared)
        on_change(shared, kind, (__s32)ids, (__u32)ids == ids >> 32);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int cosched_exit(void)
{
    return changed(EVENT_EXIT);
}

SEC("raw_tp/task_rename")
int cosched_rename(void)
{
    return changed(EVENT_RENAME);
}

/* The rest time interrupts, and tell their wake-ups from those of the task that they found running.
 */

static __always_inline struct observed_cpu *here(void)
{
    struct observed_node *shared = the_node();

    return shared ? cpu_at(shared, this_cpu()) : NULL;
}

static __always_inline int interrupted(__u32 taker)
{
    struct observed_cpu *cpu = here();

    if (cpu) {
        cpu->in_interrupt = taker != TAKER_TICK;
        on_interrupt(cpu, taker);
    }
    return 0;
}

SEC("raw_tp/irq_handler_entry")
int cosched_irq(struct bpf_raw_tracepoint_args *arguments)
{
    return interrupted(TAKER_DEVICE + (__u16)arguments->args[0]);
}

/* On x86, the timer and the interrupts between CPUs have no handlers of that kind. */
SEC("raw_tp/?local_timer_entry")
int cosched_tick(void)
{
    return interrupted(TAKER_TICK);
}

SEC("raw_tp/?call_function_single_entry,?call_function_entry,?irq_work_entry")
int cosched_signal(void)
{
    return interrupted(TAKER_SIGNAL);
}

SEC("raw_tp/irq_handler_exit,?local_timer_exit,?call_function_single_exit,?call_function_exit,"
    "?irq_work_exit")
int cosched_irq_end(void)
{
    struct observed_node *shared = the_node();

    if (shared) {
        cpu_at(shared, this_cpu())->in_interrupt = false;
        on_interrupt_end(shared, cpu_at(shared, this_cpu()));
    }
    return 0;
}

SEC("raw_tp/hrtimer_expire_entry")
int cosched_timer(void)
{
    struct observed_node *shared = begin();

    if (!shared)
        return 0;
    struct observed_cpu *cpu = cpu_at(shared, this_cpu());
    cpu->in_timer = true;
    if (!cpu->in_softirq)
        cpu->interrupt = TAKER_TICK; /* elsewhere the timer is a device like any other */
    on_tick(shared, current_id());
    return 0;
}

SEC("raw_tp/hrtimer_expire_exit")
int cosched_timed(void)
{
    struct observed_cpu *cpu = here();

    if (cpu)
        cpu->in_timer = false;
    return 0;
}

/* A packet to this node is received in its sender's time, by a softirq that no interrupt raised. */
SEC("raw_tp/softirq_raise")
int cosched_raise(struct bpf_raw_tracepoint_args *arguments)
{
    struct observed_cpu *cpu = arguments->args[0] == SOFTIRQ_NET_RX ? here() : NULL;

    if (cpu)
        cpu->sends_packet = !cpu->in_interrupt && !cpu->in_timer && !cpu->in_softirq;
    return 0;
}

SEC("raw_tp/softirq_entry")
int cosched_softirq(struct bpf_raw_tracepoint_args *arguments)
{
    struct observed_cpu *cpu = here();
    __u32 vector = arguments->args[0];

    if (!cpu)
        return 0;
    cpu->softirq_source = vector == SOFTIRQ_TIMER || vector >= SOFTIRQ_SCHED ? WOKEN_BY_TIMER
                          : vector == SOFTIRQ_NET_RX                         ? WOKEN_BY_NETWORK
                                                                             : WOKEN_BY_DEVICE;
    if (vector != SOFTIRQ_NET_RX || !cpu->sends_packet)
        on_interrupt(cpu,
                     cpu->softirq_source == WOKEN_BY_TIMER ? TAKER_TICK : TAKER_SOFTIRQ + vector);
    cpu->in_softirq = true;
    return 0;
}

SEC("raw_tp/softirq_exit")
int cosched_softend(void)
{
    struct observed_node *shared = the_node();

    if (shared) {
        cpu_at(shared, this_cpu())->in_softirq = false;
        on_interrupt_end(shared, cpu_at(shared, this_cpu()));
    }
    return 0;
}
