/*
 * What is so on this node, as far as the daemon knows. Only observe/ writes any of it. Times are
 * monotonic, unless they are called grid time.
 */
#pragma once

#include "cosched/core/balance.h"
#include "cosched/daemon/observe/grid.h"
#include "cosched/linux/switch.h"
#include "cosched/observer/observer.h"
#include "cosched/orders/orders.h"

#define STEP_MAX_THREADS (JOURNAL_THREADS / 2)
#define MAX_QUEUED 4096

struct thread {
    pid_t tid, process;
    unsigned slot; /* below STEP_MAX_THREADS; where the later stages keep what is theirs */
    enum wire_state state;
    bool is_original; /* it was there when the step was first listed */
    bool is_deferred, is_limited, has_strayed;
    bool launches; /* of a process's first thread: its program has started another process */
    bool reports;  /* its effort, for Balance */
    bool is_renamed, is_ending, has_ended, has_left;

    /* As of the last review. */
    bool is_awake;
    bool has_run; /* between the last two audits */
    struct observed_times sums, lately, audited;
    int64_t taken_ns;
    char name[OBSERVER_NAME_SIZE];

    /* Its record in the observer, unless the ref is 0. */
    unsigned ref;
    pid_t id;
    int64_t born_ns;

    /* Only in the pass that has found it new, or gone. */
    const struct thread *kin;              /* its maker, or failing that one of its process */
    const struct journal_thread *recalled; /* of a daemon that died */
    struct thread *next_new, *next_gone;

    cpu_set_t cpus;
};

/* What came of acting on a step. */
struct outcome {
    bool is_denied;  /* the kernel has refused a level */
    bool is_unsaved; /* a thread has found no room in the journal */
    int64_t flips;
    int64_t last_two_flips_ns;
};

struct reporter {
    pid_t process;
    int fd;
    struct effort effort;
};

struct step {
    struct admission terms;
    unsigned slot;  /* its place in the journal, which it keeps for life */
    uint32_t tag;   /* of its group in the observer */
    char label[32]; /* JOB.STEP */

    struct thread **threads; /* sorted by tid */
    size_t count;
    unsigned changes; /* counts those of the threads, and of their CPUs and states */
    struct thread *first_new, *first_gone; /* in this pass; a maker comes before what it has made */
    unsigned births;                       /* in this pass */
    bool is_reviewed;                      /* in this pass */
    bool has_renames;                      /* that the next review will read */

    bool is_listed;      /* since the observer was attached, if it is */
    bool was_listed;     /* ever */
    bool wants_list;     /* some of its threads may be unknown */
    bool is_listing;     /* and there was no time to enrol them all */
    bool was_unfollowed; /* in the last pass, the observer did not tell of its births */
    bool is_too_large;   /* for us, or for the observer */

    struct off_switch off; /* that of the node, or else that of the job */
    bool stepd_is_stopped, is_suspended;
    struct outcome outcome;
    int64_t stolen_ns;     /* from its CPUs, by a hypervisor, since the first reading */
    int64_t unenrolled_ns; /* of its busy threads that ended before they were enrolled */
    int64_t steal_total_ns, steal_read_ns;

    struct reporter *reporters;
    size_t reporter_count;
    unsigned reporter_changes;
    bool has_efforts; /* that were read in this pass */

    struct roster *roster; /* private to roster.c */
};

/* Zeros stand for a task of no step. */
struct member {
    const struct step *step;
    const struct thread *thread;
};

/* A task that is awake or blocked on a step's CPU, or has been of late. */
struct queued {
    struct observed_task task;
    unsigned ref;
    enum observed_state asker_state;
    struct member member, asker;
    int64_t waited_lately_ns;
    uint32_t job_id; /* of a task outside our steps, if it is known to have one */
    int64_t late_ns; /* in a survey: by how much, if it does the system's work and lags */
};

struct stranger {
    int64_t born_ns;    /* of the record that this is about */
    pid_t tid, process; /* the latter may be 0 */
    uint32_t job_id;
    bool is_systems;
};

struct queues {
    struct queued *all; /* by CPU */
    size_t count;
    int64_t read_ns;
    struct cpu_queue {
        size_t first, count;
        int64_t stirred_ns, realtime_ns; /* see struct observed_cpu */
        struct member holder;            /* one that is awake here, or zeros */
        bool serves_system; /* an outranked task has it, or would but for a real-time one */
        bool has_awake;     /* or blocked; a member that has the CPU to itself is left out */
    } cpus[CPU_SETSIZE];
};

/* One of the stalled step's own threads, or all zeros for anything else. */
struct party {
    const struct thread *thread;
    bool is_rank; /* of one that is not enrolled, by the looks of it */
};

/* A time in which a thread of a step has wanted a CPU, or a sum of brief ones. */
struct stall {
    const struct step *step;
    struct party victim, taker;
    int64_t from_ns;
    uint32_t length_ns, briefs;
    bool is_realtime;

    /* All of this may be shown to the step's user. */
    enum noise_kind kind;
    const struct origin *origin; /* or NULL */
    char name[40];               /* of the program beneath the origin, or else of the cause */
};

struct stalls {
    struct stall *all; /* that this pass has read */
    size_t count;
    struct device {
        unsigned number; /* of its interrupt */
        char name[28];
    } * devices;
    int cpu, cpus_left; /* the last that was read, and how many this round has yet to read */
    bool has_no_steal;
};

/* What a pass looks at, beside the observer's events. */
struct agenda {
    bool flips;   /* and looks at nothing but the time */
    bool looks;   /* at the queues */
    bool surveys; /* and at whose the tasks there are */
    bool reviews; /* what each thread has done */
    bool checks;  /* RLIMIT_RTTIME */
    bool polls;   /* the clock source and the switches, and whether Slurm has stopped a step */
    bool audits;  /* whatever else no event tells of */
    bool reads_switches, reads_efforts, reads_stalls, reads_steal;
    int64_t until_ns;
};

struct facts {
    struct agenda agenda; /* of this pass, with what the events have added */
    int64_t now_ns, grid_ns;
    unsigned heard_ref;   /* of the last EVENT_WAIT in this pass, or 0 */
    bool has_heard_block; /* of a member, by an EVENT_STALL in this pass */

    struct grid grid;
    struct node_policy policy; /* as of the latest step */
    struct off_switch off;     /* that of the node */
    int64_t stock_floor_ns;    /* that this kernel's reserve needs, unless it is shrunk */
    struct step *steps[JOURNAL_STEPS];
    size_t step_count;
    struct queues queues;
    struct stalls stalls;
    struct inquiry inquiry; /* of this pass */
    struct changes changes; /* since the last audit */

    const struct journal *previous; /* of a daemon that died with steps, or NULL */
    int64_t rejoins_until_ns;       /* those steps may still be on their way */

    struct observer observer;
    bool sees;  /* it is open, and still attached */
    bool rests; /* see cosched/observer/rest.h */
    struct observer_result attaching;
    struct shrinking_result shrinking;

    struct member *owners;      /* by ref */
    struct stranger *strangers; /* likewise */
    struct origins *origins;    /* private to origins.c */
    uint64_t lost_events;
    int64_t events_read_ns;
    uint32_t step_serial;
};

/* Declares `each` as a pointer to const, and takes it through an array of pointers. */
#define FOR_EACH_OF(type, each, array, count)                                                      \
    for (const type *const *each##_at = (const type *const *)(array), *(each);                     \
         each##_at < (const type *const *)(array) + (count) && ((each) = *each##_at); each##_at++)

#define FOR_EACH_STEP(each, of) FOR_EACH_OF(struct step, each, (of)->steps, (of)->step_count)
#define FOR_EACH_THREAD(each, of) FOR_EACH_OF(struct thread, each, (of)->threads, (of)->count)
#define FOR_EACH_QUEUED(each, of)                                                                  \
    for (const struct queued *(each) = (of)->queues.all;                                           \
         (each) < (of)->queues.all + (of)->queues.count; (each)++)
#define FOR_EACH_QUEUED_ON(each, of, number)                                                       \
    for (const struct queued *(each) = (of)->queues.all + (of)->queues.cpus[number].first;         \
         (each) <                                                                                  \
         (of)->queues.all + (of)->queues.cpus[number].first + (of)->queues.cpus[number].count;     \
         (each)++)

/* The index of the thread, or of the place where it would go. */
size_t step_position(const struct step *step, pid_t tid);
struct thread *step_find(const struct step *step, pid_t tid);

/* The first thread of the process or, if that has ended, another. */
struct thread *step_find_process(const struct step *step, pid_t process);

/* The step whose group has that tag, or NULL. */
const struct step *facts_find_tag(const struct facts *facts, uint32_t tag);

/* No step here has a class that changes anything. */
bool facts_only_watch(const struct facts *facts);

/* Whether the observer knows who runs and who waits. */
static inline bool facts_tell_states(const struct facts *facts)
{
    return facts->sees && !facts->rests;
}

/* Nothing on the node is to be changed for it. */
static inline bool step_is_dormant(const struct step *step)
{
    return step->off.thrown || step->is_suspended;
}

/* To the rules for other steps, its threads are those of a plain job. */
static inline bool step_is_watched(const struct step *step)
{
    return class_only_watches(&step->terms.class);
}

/* One of those that Slurm has started, to compute. */
static inline bool thread_is_task(const struct step *step, const struct thread *thread)
{
    return thread->is_original && thread->tid == thread->process && !thread->is_deferred &&
           !(step->terms.flags & WIRE_BESIDE);
}

/* Whether it flips with its step, and is not detached, exempt or deferred. */
static inline bool thread_is_scheduled(const struct thread *thread)
{
    return !thread->is_limited && !thread->has_strayed && !thread->is_deferred &&
           thread->state == WIRE_ATTACHED;
}

static inline bool queued_is_awake(const struct queued *queued)
{
    return queued->task.state == OBSERVED_WAITING || queued->task.state == OBSERVED_RUNNING;
}

/* It runs, or has been pre-empted so lately that we may be what has taken its CPU. */
static inline bool queued_has_cpu(const struct queued *queued, int64_t now_ns)
{
    const struct observed_task *task = &queued->task;

    return task->state == OBSERVED_RUNNING ||
           (task->state == OBSERVED_WAITING && task->sums.at_ns > task->woken_ns &&
            now_ns - task->sums.at_ns < NS_PER_MS);
}

/* For how long steps have kept its work from a CPU. */
static inline int64_t queued_lateness(const struct queued *queued, int64_t now_ns)
{
    const struct observed_task *task = &queued->task;

    return task->late_ns + (task->state == OBSERVED_WAITING ? now_ns - task->sums.at_ns : 0);
}

/* Its work has been late since before it last slept by choice. */
static inline bool queued_has_napped(const struct queued *queued, int64_t now_ns)
{
    return queued_lateness(queued, now_ns) > now_ns - queued->task.work_ns + NS_PER_MS;
}

/* Any task that a favored thread would keep from its CPU. */
static inline bool queued_is_outranked(const struct queued *queued)
{
    return queued->task.priority >= OBSERVER_FIRST_NORMAL &&
           !(queued->member.thread && thread_is_scheduled(queued->member.thread));
}
