/* Records each stay of a task or an interrupt on the chosen CPUs, as it ends. */
#include "cosched/observer/kthread.h"
#include "cosched/observer/timeline_maps.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define FIRST_NORMAL_PRIORITY 100
#define STATE_DEAD_OR_ZOMBIE 0x30

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, TIMELINE_MAX_CPUS);
    __type(key, __u32);
    __type(value, struct timeline_cpu);
} cpus SEC(".maps");

struct records {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct timeline_record));
};

/* Holds the one array of records, which the reader makes as large as it needs. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __array(values, struct records);
} holder SEC(".maps");

struct trace_event_raw_sched_switch {
    int prev_prio;
    long prev_state;
    int next_pid;
} __attribute__((preserve_access_index));

/* NULL if this CPU is not being recorded. */
static __always_inline struct timeline_cpu *this_cpu(void)
{
    __u32 number = bpf_get_smp_processor_id();
    struct timeline_cpu *cpu = bpf_map_lookup_elem(&cpus, &number);

    return cpu && cpu->recording ? cpu : NULL;
}

static __always_inline struct timeline_record *append(struct timeline_cpu *cpu,
                                                      enum timeline_kind kind)
{
    __u32 only = 0, index;

    /* The last place stays free, since a softirq and an interrupt could both take it. */
    if (cpu->count + cpu->softirq_count + 1 >= cpu->capacity) {
        cpu->dropped++;
        return NULL;
    }
    if (kind == TIMELINE_SOFTIRQ)
        index = cpu->first + cpu->capacity - ++cpu->softirq_count;
    else
        index = cpu->first + cpu->count++;
    void *records = bpf_map_lookup_elem(&holder, &only);
    return records ? bpf_map_lookup_elem(records, &index) : NULL;
}

/* The running process's id in the reader's PID namespace, or 0 if it lives in another. */
static __always_inline __u32 pid_for_reader(const struct timeline_cpu *cpu, __u32 pid)
{
    struct bpf_pidns_info ids = {0};

    if (!cpu->namespace_inode)
        return pid;
    bpf_get_ns_current_pid_tgid(cpu->namespace_device, cpu->namespace_inode, &ids, sizeof(ids));
    return ids.tgid;
}

static __always_inline int is_kernel_thread(__u32 pid, long state)
{
    return pid != 1 && !(state & STATE_DEAD_OR_ZOMBIE) && current_is_kthread();
}

/* The task that leaves is still the current one. Only the classic tracepoint tells its priority. */
SEC("tp/sched/sched_switch")
int on_switch(struct trace_event_raw_sched_switch *event)
{
    struct timeline_cpu *cpu = this_cpu();

    if (!cpu)
        return 1;
    __u64 ids = bpf_get_current_pid_tgid(), from_ns = cpu->switched_ns;
    __u32 tid = (__u32)ids, pid = ids >> 32, number = pid_for_reader(cpu, pid);
    int saw_it_come = from_ns && cpu->running_tid == tid; /* a switch can be skipped */

    cpu->switched_ns = bpf_ktime_get_ns();
    cpu->running_tid = event->next_pid;
    if (!saw_it_come || number == cpu->reader_pid)
        return 1;

    struct timeline_record *record = append(cpu, TIMELINE_PROCESS);
    if (!record)
        return 1;
    record->from_ns = from_ns;
    record->to_ns = cpu->switched_ns;
    record->number = number;
    record->tid = tid;
    record->kind =
        is_kernel_thread(pid, event->prev_state) ? TIMELINE_KERNEL_THREAD : TIMELINE_PROCESS;
    record->realtime = event->prev_prio < FIRST_NORMAL_PRIORITY;
    bpf_get_current_comm(record->name, sizeof(record->name));
    return 1;
}

static __always_inline struct timeline_entry *entry_of(struct timeline_cpu *cpu,
                                                       enum timeline_kind kind)
{
    return kind == TIMELINE_SOFTIRQ ? &cpu->softirq : &cpu->interrupt;
}

static __always_inline int enter(enum timeline_kind kind, __u64 number)
{
    struct timeline_cpu *cpu = this_cpu();

    if (cpu)
        *entry_of(cpu, kind) = (struct timeline_entry){bpf_ktime_get_ns(), number};
    return 0;
}

static __always_inline int leave(enum timeline_kind kind)
{
    struct timeline_cpu *cpu = this_cpu();

    if (!cpu)
        return 0;
    struct timeline_entry *entry = entry_of(cpu, kind);
    struct timeline_record *record = entry->since_ns ? append(cpu, kind) : NULL;
    if (record) {
        record->from_ns = entry->since_ns;
        record->to_ns = bpf_ktime_get_ns();
        record->number = (__u32)entry->number;
        record->kind = kind;
    }
    entry->since_ns = 0;
    return 0;
}

/* These are raw, as a classic program would be skipped if it interrupted another. */
#define WATCH(mark, tracepoint, kind, number)                                                      \
    SEC("raw_tp/" mark #tracepoint "_entry")                                                       \
    int enter_##tracepoint(const __u64 *arguments __attribute__((unused)))                         \
    {                                                                                              \
        return enter(kind, number);                                                                \
    }                                                                                              \
    SEC("raw_tp/" mark #tracepoint "_exit")                                                        \
    int leave_##tracepoint(void *unused __attribute__((unused)))                                   \
    {                                                                                              \
        return leave(kind);                                                                        \
    }
#define WATCH_VECTOR(name) WATCH("?", name, TIMELINE_VECTOR, VECTOR_##name)

WATCH("", irq_handler, TIMELINE_DEVICE, arguments[0])
WATCH("", softirq, TIMELINE_SOFTIRQ, arguments[0])
TIMELINE_VECTORS(WATCH_VECTOR)
