/*
 * What the kernel's programs and their reader share, by way of mapped memory. The reader writes
 * only what is called advice, its questions, and what it knows or has read. Times are monotonic
 * nanoseconds.
 *
 * A task has two numbers. Its `id` is that of the first PID namespace, which tracepoints carry.
 * Its `tid` is that of the reader's namespace. Records name each other by `ref`, which is one over
 * the index in the map of tasks, or 0 for none.
 */
#pragma once

#include <linux/types.h>

#define OBSERVER_CPUS 1024
#define OBSERVER_GROUPS 256
#define OBSERVER_TASKS 32768
#define OBSERVER_WAYS 8 /* the records that one id can have */
#define OBSERVER_QUEUE 32
#define OBSERVER_RING_BYTES (256 * 1024)
#define OBSERVER_NAME_SIZE 16
#define OBSERVER_STALLS 512 /* that a CPU keeps for the reader */
#define OBSERVER_SUMS 64
#define OBSERVER_LAST_SYSTEM_UID 999

#define OBSERVER_STRETCH_NS 30000000LL /* what a task has done lately is told by at least this */
#define OBSERVER_BUSY_PERCENT 60
#define OBSERVER_REPLY_NS 2300000LL   /* a task that sleeps no longer was waiting for a reply */
#define OBSERVER_DEVICE_NS 10000000LL /* the same in uninterruptible sleep */
#define OBSERVER_NOTICEABLE_NS 100000LL
#define OBSERVER_PIECE_NS 500000LL       /* for which a task has been awake, if its sleep is news */
#define OBSERVER_BRIEF_NS 50000LL        /* shorter stalls are only added up */
#define OBSERVER_UNNAMED_NS 1000000LL    /* that unnamed tasks may take before the reader is told */
#define OBSERVER_SLICE_NS 2000000LL      /* for which a plain thread may well wait for its CPU */
#define OBSERVER_REQUEST_NS 1500000000LL /* a request stands, and another counts as its sequel */
#define OBSERVER_BEHIND_NS 2500000000LL  /* work that is so late has overflowed two windows */
#define OBSERVER_LEARNED_NS 10000000000LL /* for which what was seen of a task is taken to hold */

#define OBSERVER_FIRST_NORMAL 100 /* the priority of nice -20; lower ones are real-time */

enum observed_state {
    OBSERVED_ASLEEP,  /* or on a CPU that nobody watches */
    OBSERVED_BLOCKED, /* asleep, but not by its own choice; see sleeps_unusually() */
    OBSERVED_WAITING,
    OBSERVED_RUNNING,
    OBSERVED_DEAD
};

enum observed_source {
    WOKEN_BY_TASK,
    WOKEN_BY_TIMER, /* or by the kernel's other housekeeping */
    WOKEN_BY_DEVICE,
    WOKEN_BY_NETWORK
};

/* What has set a task to its work, perhaps by way of other tasks. */
enum observed_cause {
    CAUSE_OWN, /* a timer, or anything unknown */
    CAUSE_JOB,
    CAUSE_DEVICE,
    CAUSE_NETWORK
};

enum observed_account {
    ACCOUNT_UNSEEN,
    ACCOUNT_SYSTEMS,
    ACCOUNT_USERS /* now or once, itself or an ancestor */
};

/* Whether the tasks that it makes do the same work as it does. */
enum observed_heirs {
    HEIRS_UNKNOWN,
    HEIRS_OF_HEAD, /* until it runs another program, which may be one that starts all kinds of
                      things */
    HEIRS_OF_HEIR
};

/* What a task has run and waited, in all, by some time. */
struct observed_times {
    __s64 at_ns, ran_ns, waited_ns;
};

struct task_advice {
    __u32 group;        /* the tag of a group, which a new task inherits */
    __u8 is_helper;     /* tell when it turns busy */
    __u8 is_rank;       /* what keeps it from its CPU is charged for that */
    __u8 is_outside;    /* it does not hold a CPU for its group, and can be asked like any task */
    __u8 computes;      /* so it is no launcher or logger, which sleep until there is news */
    __u8 only_launches; /* so the job is not held up while it is */
    __u8 takes_output;  /* of a group, which hands it that and goes on */
    __u8 is_neighbour;  /* of another job, so all its work is pressing */
    __u8 is_quiet;      /* the job does not wait for what it asks of it */
};

struct observed_task {
    __s32 id;
    __s32 tid, process; /* 0 until it has run; -1 for a process that the reader cannot see */
    __u16 cpu;
    __u8 place; /* in that CPU's queue */
    __u8 state, priority, woken_by;
    __u8 of_kernel, ending, unannounced;
    __u8 has_given_birth;
    __u8 is_unusual : 1;        /* it is BLOCKED only by sleeps_unusually() */
    __u8 sleeps_for_system : 1; /* by its program's recent proofs, in interruptible sleep */
    __u8 cause;                 /* of its present work or, while it sleeps, of its last */
    __u8 seems_pressing;        /* the job may wait for that work, though no thread sleeps for it */
    __u8 is_passed_on;          /* that work, by another task */
    __u8 is_in_demand; /* its last work for others was pressing, and came soon after more */
    __u8 account;      /* an enum observed_account */
    __u16 maker;       /* unless that record is the younger; 0 after a move to another cgroup */
    __u16 waker;       /* while it is being woken */
    __u16 asker;       /* the member that has asked for that work, or may have; or 0 */
    __u16 asked;       /* of a member: the last task that it has woken */
    __u32 serves;      /* the group that was last seen to wait for it */
    union {
        char name[OBSERVER_NAME_SIZE];
        __u32 name_words[OBSERVER_NAME_SIZE / 4];
    };
    struct task_advice advice;
    __u8 is_named;    /* the reader knows whose work it does, or has been told of the member */
    __u8 heirs;       /* an enum observed_heirs */
    __u8 is_enrolled; /* the reader books the member's time itself */
    __u8
        is_kthread; /* by the kernel's word, where `of_kernel` is by a name that anybody can take */

    struct observed_times sums;     /* when it entered its state */
    struct observed_times marks[2]; /* the older first; a stretch or more apart */
    __s64 born_ns;                  /* of the record */
    __s64 woken_ns;
    __s64 work_ns;      /* since when it, or whoever has woken it, has slept only for replies */
    __s64 asked_ns;     /* when its cause came */
    __s64 answered_ns;  /* when it last finished work that was not its own */
    __s64 rested_ns;    /* of a member: when a sleep of its own choice last ended */
    __s64 held_mark_ns; /* its CPU's `held_ns`, as of when it began to wait */
    __s64 late_ns;      /* for how long members have kept its work from a CPU, all told */
    __s64 delay_ns;     /* the same since that work began, less what proofs have claimed */
    __s64 proven_ns, held_ns; /* the last proof of a wait, by either party; and what all claimed */
    __s64 spell_from_ns, spell_to_ns; /* its longest wait of late; for a member, in BLOCKED */
    __s64 taken_ns;                   /* its running while a rank was waiting for the CPU */
} __attribute__((aligned(64)));

struct observed_cpu {
    __u8 watched; /* advice: all tasks here are followed, and not only members */
    __u8 in_interrupt, in_timer, in_softirq, softirq_source, sends_packet;
    __u8 hand; /* where in the queue to look for room next */
    __s32 current_id;
    __u16 current;   /* 0 if that task is not followed */
    __u16 displaced; /* the last rank that had to wait here */
    __u16 behind;    /* the last other member that had to */
    __u16 wanted;    /* a task whose waiting is to be told as soon as a member has the CPU */
    __u16 victim;    /* the member whose waiting here is charged to whoever runs */
    __u32 overflows; /* of the queue */
    __u32 interrupt; /* as a taker */
    __u32 switches;
    __s64 interrupted_ns, charged_ns, unnamed_ns;
    __s64 stirred_ns;  /* when a task that holds no CPU for a group last came, ran or left */
    __s64 held_ns;     /* for how long members have run here */
    __s64 realtime_ns; /* and other real-time tasks, up to when the last one left */
    /* Whoever is awake or blocked here, among others that were. Check each against its record. */
    __u16 queue[OBSERVER_QUEUE] __attribute__((aligned(64)));
} __attribute__((aligned(128)));

/* A taker is a task's ref, or one of these plus the number of an interrupt or a softirq. */
enum {
    TAKER_TICK = 1 << 16,
    TAKER_SIGNAL = 2 << 16, /* from another CPU */
    TAKER_SOFTIRQ = 3 << 16,
    TAKER_DEVICE = 4 << 16
};

/* A time in which a member has wanted a CPU and something else had it, or a sum of brief ones. */
struct observed_stall {
    __s64 from_ns; /* 0 for a sum */
    __u32 length_ns, briefs;
    __u32 group, taker;
    __s32 taker_id;
    __u16 victim;
    __u8 is_realtime;
};

/* One CPU's log. Entries go on growing until the reader has closed them. */
struct observed_stalls {
    __u16 produced, closed, consumed;
    __u16 stand_in; /* see find_stand_in() */
    __u32 overflows;
    __u16 sums[OBSERVER_SUMS]; /* the numbers of entries, by a hash of victim and taker */
    struct observed_stall entries[OBSERVER_STALLS];
} __attribute__((aligned(128)));

/* All advice. A tag is the group's index, plus a multiple of OBSERVER_GROUPS that is never 0. */
struct observed_group {
    __u32 tag;
    __u8 is_followed;  /* tell of its members' births, names, ends and habits */
    __u8 is_full;      /* new tasks do not join it, lest one group take all records */
    __u8 has_names;    /* new names matter at once */
    __u8 takes_turns;  /* tell when one member keeps another waiting */
    __u8 is_favored;   /* at real-time priority, just now */
    __u8 only_watches; /* to other groups its members are like any task, and they wake no reader */
    __u64 cpus[OBSERVER_CPUS / 64];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): writers must not share a line */
struct observed_node {
    /* Advice. */
    __u64 namespace_device, namespace_inode; /* 0 in the first PID namespace */
    __s32 reader;
    __u8 listens;         /* tell when a favored member may keep a task that it waits for waiting */
    __u8 listens_to_all;  /* and take every task to be such */
    __u8 only_watches;    /* as all groups do, so the causes of tasks' work do not matter */
    __u8 needs_ksoftirqd; /* interrupts leave their work to it, once it is awake */
    __s64 blocks_muted_ns; /* until when not to tell that a member is blocked */
    __s64 awaited_ns;      /* tell when a task whose work is at least that old has done a piece */

    __u8 rests; /* cosched-attach writes this; see rest.h */

    /* The reader asks by calling waitid() on a tid, whose tracepoint has the id. */
    struct {
        __u32 kind;
        __s32 id; /* the answer, as is the next; 0 if there is no such task */
        __u32 ref;
    } question __attribute__((aligned(64)));

    __u64 lost_events __attribute__((aligned(64))); /* of members */
    __u64 lost_tasks;                               /* that have found no record */
    __s64 changes_paid_ns, changes_lost_until_ns;   /* a token bucket for EVENT_CHANGE */

    /* By group: the time of the busy members that have ended before the reader enrolled them. */
    __s64 unenrolled_ns[OBSERVER_GROUPS] __attribute__((aligned(64)));

    struct observed_group groups[OBSERVER_GROUPS] __attribute__((aligned(64)));
    __s32 ids[OBSERVER_TASKS / OBSERVER_WAYS][OBSERVER_WAYS] __attribute__((aligned(64)));
    struct observed_cpu cpus[OBSERVER_CPUS];
};

enum observer_question {
    QUESTION_NONE,
    QUESTION_ID,
    QUESTION_RECORD /* which is made if need be */
};

enum observer_event_kind {
    /* These wake the reader. */
    EVENT_BIRTH,   /* of a process; `other` is the maker's ref */
    EVENT_CLONE,   /* the same for a thread; in a group that only watches, for any that lasts */
    EVENT_EXEC,    /* `other` is the id that it had before */
    EVENT_RENAME,  /* of some thread of its process; only for `has_names` */
    EVENT_EXIT,    /* of the first thread of a process */
    EVENT_BUSY,    /* a helper has turned busy, or a rank has waited behind a member for long */
    EVENT_STRAYED, /* to a CPU outside its group's */
    EVENT_DOUBT,   /* it has been moved to another cgroup, or has given birth unseen */

    /* So do these, whether the task is a member or not. */
    EVENT_WAIT,    /* see `listens` */
    EVENT_STALL,   /* `other` is its state: blocked, or waiting for a slice behind a member */
    EVENT_DONE,    /* see `awaited_ns` */
    EVENT_UNNAMED, /* it has taken a member's time */
    EVENT_STALLS,  /* a CPU's log of them is filling up */

    /* Wakes nobody. The process `other`, of no group, has a new name or other threads. */
    EVENT_CHANGE
};

struct observer_event {
    __u16 kind;
    __u16 ref;
    __u32 group;
    __s32 id;
    __s32 other;
};

/* Its sums as they are at that time, if it has stayed in its state. */
static inline struct observed_times observed_times_at(const struct observed_task *task, __s64 at_ns)
{
    struct observed_times times = task->sums;
    __s64 elapsed_ns = at_ns > times.at_ns ? at_ns - times.at_ns : 0;

    times.at_ns += elapsed_ns;
    times.ran_ns += task->state == OBSERVED_RUNNING ? elapsed_ns : 0;
    times.waited_ns += task->state == OBSERVED_WAITING ? elapsed_ns : 0;
    return times;
}

/* A task that went to sleep so is still at the same work if it is woken by this time. */
static inline __s64 observed_resumes_by(const struct observed_task *task)
{
    return task->sums.at_ns + (task->state == OBSERVED_BLOCKED && !task->of_kernel
                                   ? OBSERVER_DEVICE_NS
                                   : OBSERVER_REPLY_NS);
}

/* Whether a thread in that state may be sleeping for the work that it has asked of the task. */
static inline int observed_is_slept_for(const struct observed_task *task, __u32 asker_state)
{
    return asker_state == OBSERVED_BLOCKED ||
           (asker_state == OBSERVED_ASLEEP && task->cause != CAUSE_OWN);
}

/* Output can wait, though its first line seems pressing, as the advice comes only after that. */
static inline int observed_is_pressing(const struct observed_task *task)
{
    return task->seems_pressing && !(task->advice.takes_output && task->cause == CAUSE_JOB);
}

/* Whether a job that polls for the task's work is as good as blocked itself. */
static inline int observed_blocks_job(const struct observed_task *task)
{
    return task->state == OBSERVED_BLOCKED && observed_is_pressing(task) &&
           task->cause != CAUSE_OWN && !task->advice.is_quiet;
}

/* Of a member that the reader has not enrolled, and so has given no role. */
static inline int observed_seems_busy(const struct observed_task *task)
{
    return !task->is_enrolled && 100 * (task->sums.ran_ns + task->sums.waited_ns) >=
                                     OBSERVER_BUSY_PERCENT * (task->sums.at_ns - task->born_ns);
}

static inline int observed_sleeps(const struct observed_task *task)
{
    return task->state == OBSERVED_ASLEEP || task->state == OBSERVED_BLOCKED;
}
