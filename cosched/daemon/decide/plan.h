/*
 * How things should be, and what the rules remember. Only decide/ writes any of it. Times are
 * monotonic, unless they are called grid time.
 */
#pragma once

#include "cosched/core/beat.h"
#include "cosched/core/blocks.h"
#include "cosched/core/bucket.h"
#include "cosched/daemon/decide/windows.h"
#include "cosched/daemon/observe/facts.h"

#define CROWD_NAMES 3
#define BIRTHS_A_SECOND 300 /* each costs the job some 100 us, so these take 3% of its time */
#define FLIP_BUDGET_PERCENT 5
#define MOST_NUDGES 16 /* in one pass, lest a flip be late */

/* Whose turn it is on a thread's CPU, whatever the roles. */
enum turn {
    TURN_NONE,
    TURN_HAS,
    TURN_WAITS
};

struct thread_plan {
    enum role role;
    bool is_measured;           /* until then its role is a guess */
    bool was_busy;              /* ever, by measurement */
    unsigned eager_samples;     /* in a row, in which it has wanted a CPU for most of the time */
    int64_t sampled_ns;         /* the last of those */
    int handicap;               /* that Balance adds to its nice value */
    int rescue_cpu;             /* one over the CPU whose rescue has lowered it, or 0 */
    enum standing rescue_level; /* in place of STANDING_FAVORED */
    enum turn turn;
};

/* Where a thread should run, under Pin or Balance. */
struct place {
    cpu_set_t cpus;
    cpu_set_t own, given; /* both empty until we have bound it, or its maker */
    cpu_set_t home;       /* what is set aside for its rank, or empty */
    unsigned changes;     /* of the first three */
    pid_t rank;           /* the task that it descends from */
    bool is_pinned;
    bool is_balanced;   /* so only Balance moves it from its one CPU */
    int left_cpu;       /* the one that it had before... */
    int64_t widened_ns; /* ...it was last widened; 0 for never */
};

struct placing {
    struct place *places; /* by slot; NULL if the class places no threads */
    bool is_prepared;
    bool is_behind;                  /* more threads are to be pinned than one pass takes */
    bool is_undone;                  /* by cosched off */
    enum wire_advice advice;         /* for Balance, by what the ranks have to share */
    struct isolation_plan isolation; /* the step's part of the node's; no measures if it has none */
    unsigned changes_read, changes_reviewed;
};

struct balancing {
    struct balancer balancer;
    struct balance_rank *ranks; /* of the step's reporters */
    unsigned reporter_changes;
    cpu_set_t cpus; /* on which the ranks have been found */
};

struct census {
    uint32_t threads, busy, detached, strayed, limited, pinned, ending;
    uint32_t unsettled; /* whose role or place we are still finding out */
};

/* A pause that ends by itself, and grows while its cause keeps coming back. */
struct hold {
    int64_t until_ns, length_ns;
};

struct named_task {
    pid_t tid;
    char name[OBSERVER_NAME_SIZE];
};

/* The busy threads that share a step's crowded CPUs. */
struct crowd {
    struct {
        char name[OBSERVER_NAME_SIZE];
        int count;
    } named[CROWD_NAMES];
    int others, strangers; /* of other names, and of other steps */
    int cpus;
};

struct pauses {
    enum wire_pause now;
    bool is_displaced;  /* by a step with another schedule */
    bool was_preempted; /* once, by another job with such a step */
    bool is_crowded;
    struct crowd crowd; /* when it last was */
    struct hold crowded, spinning, churn, held_up, neighbour;
    struct named_task held_up_by, starved;
    struct named_task spinner; /* or zeros for a thread of another step */
    int shared_cpu;            /* that a neighbour has last wanted */
    int64_t starved_ns;        /* by how much its work is late */
    int64_t starved_until_ns;
    bool is_only_held; /* all such work, and the windows will see to it in time */
    struct bucket births;
    int64_t flips_judged;
    int slow_flips;          /* in a row */
    size_t costly_threads;   /* how many threads proved too many to flip */
    int64_t costly_until_ns; /* when to try again */
};

/* What yielding has cost in the present second. */
struct loss {
    int64_t since_ns, lost_ns;
};

/* What a step has waited for of the system's, and what that has cost it. */
struct waits {
    struct wire_rescues totals; /* but for the name, which is the next */
    struct named_task longest, last;
    int64_t booked_ns; /* the end of the last wait, or pause */
    struct loss loss;
    int rescued_cpus;
    int64_t rescued_since_ns;
};

struct trial_plan {
    struct blocks blocks; /* zeros if the step has no trial */
    struct block block;   /* the present one */
    bool follows;         /* the blocks of another step of its job, in the next two */
    bool is_plain;
    bool wants_rest;   /* of the observer */
    int64_t next_ns;   /* when any of that changes */
    int64_t window_ns; /* the length of the last window in a block with the class */
};

/* What else real-time tasks had run on each CPU when the window that opened then did. */
struct realtime_marks {
    int64_t opened_ns;
    int64_t cpus[CPU_SETSIZE];
};

/* A busy thread is sent from its CPU to another and back, so that the kernel finds its own idle. */
struct nudge {
    const struct thread *thread;
    int from_cpu, to_cpu;
};

struct spreading {
    struct nudge nudges[MOST_NUDGES]; /* for this pass */
    int count;
    int64_t opened_ns; /* of the window that the next two are about */
    int fewest;        /* tasks that have queued at a look */
    int tries;         /* since that last fell */
    int64_t nudged_ns;
    int last_cpu;
    int64_t born_ns; /* the step's youngest thread */
};

struct step_plan {
    const struct step *step;
    struct thread_plan *threads; /* by slot */
    unsigned changes;            /* counts all that bears on a thread's level, but the standing */
    unsigned facts_read, changes_counted;
    struct census census;

    bool is_ready;          /* to be co-scheduled; until then Slurm holds its tasks */
    struct problem refusal; /* or "" */
    enum standing standing;
    int64_t standing_since_ns;
    int64_t flip_due_ns; /* grid time at which it should have taken that standing */
    struct phase phase;
    struct span foreseen;  /* in grid time: the next, if we sleep through its start; else zeros */
    int64_t span_since_ns; /* when the last such span began */
    struct windows windows;
    struct realtime_marks marks;
    struct spreading spreading;
    bool holds_work; /* its windows may close on long work */
    struct trial_plan trial;
    struct pauses pauses;
    bool follows_births;
    bool weighs_little;           /* its scheduling group */
    int64_t full_weight_until_ns; /* since it has had a detached thread */

    struct waits waits;
    unsigned rescue_changes;
    int64_t lowered_ns;  /* when a thread was last lowered for a rescue */
    int out_for_rescues; /* threads at their own level, for a rescue that has lasted */

    struct placing placing;
    struct balancing balancing;
};

/* Of a task that has been on a step's CPU. */
struct task_memo {
    int64_t born_ns; /* of the record that this is about */
    struct task_seen {
        int64_t asked_ns, proven_ns, held_ns, ran_ns, woken_ns;
    } seen;
    int64_t proven_ns;   /* when a job was last seen to wait for it, or 0 */
    struct loss serving; /* its work for a job that waits */
    struct beat beat;
    int64_t settled_until_ns; /* its beat needs no trying */
    struct bucket messages;   /* its work while it is quiet */
    int64_t doubted_until_ns; /* a rescue has not made it run, so it may not be waiting there */
    int64_t quiet_until_ns;   /* see struct task_advice, as for the next */
    bool is_neighbour;
};

enum rescue_rule {
    RULE_NONE,
    RULE_PRESSING,
    RULE_SLEPT_FOR,
    RULE_OVERDUE
};

struct rescue {
    bool may_begin; /* some step is favored, and would yield */
    int cpu_count;
    int64_t ended_ns; /* the last rescue */
    int64_t tried_ns; /* when the last began by RULE_OVERDUE */
    struct rescued_cpu {
        struct step_plan *step; /* to which the rescue is booked, or NULL */
        int64_t since_ns, until_ns;
        enum rescue_rule rule;
        struct named_task task;
        int64_t waited_ns, ended_ns;
    } cpus[CPU_SETSIZE];

    /* See struct observed_node. */
    bool listens, listens_to_all;
    int64_t blocks_muted_ns;
};

/* All of a node's turns begin together, and end together. */
struct turns {
    bool are_on;
    int64_t until_ns, ended_ns;
    struct {
        int64_t given_ns;
        struct loss loss;
    } cpus[CPU_SETSIZE];
};

/* The clerk's work for KernelGuard=shrink and lift. */
struct shrinking {
    unsigned number, count; /* of the order in force, or 0; and of all */
    bool lifts;
};

/* When the next passes are due. INT64_MAX stands for never. */
struct timetable {
    int64_t flip_ns; /* when to wake for it, a little before the next */
    int64_t boundary_ns;
    int64_t look_ns, survey_ns, review_ns, efforts_ns, poll_ns;
    bool checks, audits; /* at the next review */
    bool soon;           /* work is left over from this pass */
    bool awaits_window;  /* an audit would disturb a step that has windows for it */
    int64_t audited_ns;
};

struct plan {
    struct step_plan *steps[JOURNAL_STEPS]; /* by slot */
    struct task_memo *memos;                /* by ref */
    struct rescue rescue;
    struct turns turns;
    struct shrinking shrinking;
    struct isolation_plan isolation; /* the one that serves all steps which isolate */
    struct timetable timetable;
    int64_t awaited_ns;       /* see struct observed_node; or 0 */
    bool has_other_steps;     /* than when clashes were last reviewed */
    uint64_t crowding_digest; /* of all that the last answer rests on */

    unsigned observer, observer_count; /* see struct observer_order, as for the next */
    bool observer_may_rest, observer_rests;
    int64_t observer_ordered_ns, observer_wanted_until_ns;
};

/* The level that its class gives a thread, where its step stands so. */
struct level plan_level_at(const struct step_plan *step, const struct thread *thread,
                           enum standing standing);

/* The level that it should have now. */
struct level plan_level(const struct step_plan *step, const struct thread *thread);

/* A block of a trial is planned, and the daemon stays ready for its end. */
static inline bool plan_is_interrupted(const struct step_plan *step)
{
    return step->pauses.now && step->pauses.now != PAUSE_TRIAL;
}

/* In a plain block of a trial, the step should pay nothing for being observed. */
static inline bool plan_is_at_rest(const struct step_plan *step)
{
    return step->pauses.now == PAUSE_TRIAL && step->trial.wants_rest;
}

static inline bool plan_is_realtime(const struct step_plan *step)
{
    return step->standing == STANDING_FAVORED && level_is_realtime(step->step->terms.class.favored);
}

/* Its helpers stand so far above its busy threads, in the window too, that these get nothing. */
static inline bool plan_takes_turns(const struct step_plan *step)
{
    return step->standing != STANDING_OUT && level_is_realtime(step->step->terms.class.favored);
}

/* These pauses end by what the queues tell. */
static inline bool plan_needs_surveys(const struct step_plan *step)
{
    enum wire_pause pause = step->pauses.now;

    return pause == PAUSE_HELD_UP || pause == PAUSE_STARVATION || pause == PAUSE_NEIGHBOUR;
}

/* Every task there pays for that. A pause for crowding is often brief. */
static inline bool plan_watches_cpus(const struct step_plan *step)
{
    return (!plan_is_interrupted(step) && !plan_is_at_rest(step)) ||
           step->pauses.now == PAUSE_CROWDED || plan_needs_surveys(step);
}

static inline bool plan_is_rank(const struct thread_plan *thread)
{
    return thread->role == ROLE_BUSY || thread->was_busy;
}
