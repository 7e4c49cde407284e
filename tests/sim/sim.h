/*
 * A simulated node. The linker puts these files in the place of the C library's calls to the
 * kernel, and the real daemon, guard and clerk run on top as coroutines, in simulated time. A test
 * plays Slurm, the jobs and the rest of the system, and can act between any two calls of those.
 *
 * The test says how much of a CPU each thread wants, or gives it a script (see script.h), and a
 * small scheduler gives it what its level allows. The observer's real accounts see that happen. Our
 * own processes take no thread's CPU. Isolation and ptp4l, which are other programs, are not
 * simulated.
 */
#pragma once

#include "cosched/core/class.h"
#include "cosched/linux/switch.h"
#include "cosched/linux/task.h"
#include "cosched/observer/shared.h"
#include "cosched/wire/wire.h"

#include <sys/queue.h>

#define SIM_FIRST_ID 5000000 /* above every real id */
#define SIM_MAX_THREADS 16384
#define SIM_MAX_STEPS 16
#define SIM_USER 1000

enum sim_call {
    CALL_OPEN,
    CALL_READ,
    CALL_WRITE,
    CALL_GET_LEVEL,
    CALL_SET_LEVEL,
    CALL_GET_CPUS,
    CALL_SET_CPUS,
    CALL_LOG,
    CALL_OTHER,
    CALL_KINDS
};

/* By the schedule of the first step. */
enum sim_phase {
    IN_FAVORED_SPAN,
    IN_WINDOW,
    IN_FLIP,
    SIM_PHASES
};

enum sim_process {
    SIM_GUARD,
    SIM_DAEMON,
    SIM_CLERK,
    SIM_ATTACHER,
    SIM_PROCESSES
};

/* The kernel skips a classic program, without notice, while another runs on that CPU. */
enum sim_skip {
    SKIP_NOTHING = 0,
    SKIP_BIRTHS = 1,
    SKIP_SWITCHES = 2,
    SKIP_WAKEUPS = 4, /* and migrations */
    SKIP_QUESTIONS = 8,
    SKIP_CGROUP_MOVES = 16
};

struct sim_thread {
    pid_t tid, process, parent;
    pid_t outer_id; /* in the first PID namespace, where it is never used again */
    uid_t uid;
    char name[16];
    bool alive;
    bool limited;          /* by RLIMIT_RTTIME */
    struct sim_step *step; /* or NULL */
    int task;              /* whose cgroup it is in */
    struct setting setting;
    cpu_set_t cpus;
    unsigned changes; /* that our processes have made to it */
    bool left;        /* its step's cgroup */
    int64_t born_ns;
    int64_t realtime_since_ns; /* 0 while it is not real-time */

    /* The scheduler's. */
    double share; /* see sim_behave() */
    enum observed_state state;
    int cpu;
    int64_t since_ns, ran_ns, waited_ns, sleeps;
    int64_t work_ns; /* after which it sleeps, unless its share is 1 */
    TAILQ_ENTRY(sim_thread) in_queue;
    LIST_ENTRY(sim_thread) in_part_timers;
};

struct sim_step {
    struct wire_join join;   /* with the totals that the daemon has sent */
    struct wire_noise noise; /* likewise */
    struct job_class class;
    struct sim_thread *stepd;
    struct sim_thread *tasks[CPU_SETSIZE];
    int task_count;
    int weight, group_nice;
    bool is_frozen; /* as its cgroup tells; the test puts its threads to sleep */

    int daemon;
    bool admitted, refused;
    char told[4096]; /* the refusal, or the notices */
};

extern struct sim {
    int64_t now_ns;    /* monotonic */
    int64_t offset_ns; /* of CLOCK_REALTIME from that; change it to step the clock */
    bool clock_lost;   /* for ClockSource=kernel */
    bool switched_off;
    bool no_cgroups; /* Slurm tracks processes by descent */
    int cpu_count;
    int id_count; /* after which ids are used again */
    pid_t last_id;
    cpu_set_t stolen;   /* by a hypervisor, so that no switch happens there */
    double steal_share; /* of each CPU, as /proc/stat tells; no thread loses it */

    /* Set these before the first step joins. */
    bool in_first_namespace;
    bool tickless;        /* nohz_full, on every CPU */
    const char *obstacle; /* why the observer cannot load, or NULL */

    bool is_observed; /* the observer is attached */
    unsigned skips;   /* of enum sim_skip */
    bool ring_is_full;
    bool rests_by_half; /* as while it is attached again: it sees tasks, but no interrupts */
    bool ids_collide;   /* new threads compete for the same few records */

    int64_t cost_ns[CALL_KINDS];
    int failure[CALL_KINDS]; /* the errno with which such calls fail, or 0 */
    long calls[SIM_PROCESSES][SIM_PHASES][CALL_KINDS];
    long wakes[SIM_PROCESSES]; /* from a wait for descriptors or for a time */
    char log[16384];

    /* If set, called before one of our processes changes a thread's level. */
    void (*on_level)(const struct sim_thread *thread, struct setting wanted);

    struct sim_thread threads[SIM_MAX_THREADS]; /* all that have ever lived */
    int thread_count;
    struct sim_step steps[SIM_MAX_STEPS];
    int step_count;
    struct sim_thread *ours[SIM_PROCESSES]; /* the last of each */
} sim;

/* A fresh node with a daemon, at the start of a second of grid time. */
void sim_boot(int cpu_count, const char *policy);
void sim_run(int64_t duration_ns);

/* Runs until grid time is next that far into a second. */
void sim_run_to(int64_t position_ns);

/* Our processes. A new daemon recovers the journal of the last. */
void sim_start_daemon(void);
void sim_signal(enum sim_process process, int number);
void sim_stall(enum sim_process process, int64_t duration_ns); /* in its next call */
bool sim_daemon_waits(void);

/* Slurm: a step of busy tasks on those CPUs, one each. It has its answer when sim_join() returns.
 */
struct sim_step *sim_launch(const char *class_name, int first_cpu, int tasks);
void sim_join(struct sim_step *step, uint32_t flags);
void sim_leave(struct sim_step *step);
const char *sim_told(struct sim_step *step);

/* What libcosched sends; and the same from one that gives up before the daemon has read it. */
void sim_ask_and_give_up(const struct sim_thread *thread, enum wire_type request);
enum wire_state sim_ask(const struct sim_thread *thread, enum wire_type request);
struct wire_process sim_query(const struct sim_thread *thread);

struct wire_process sim_tell_progress(const struct sim_thread *thread,
                                      struct wire_progress progress);

/* What cosched status sends, for its first step. */
void sim_ask_for_status(void);

/* What the hook sends under the word "profile". */
void sim_tell_pace(const struct sim_thread *thread, struct wire_pace pace);

/* What libcosched-gc sends. */
struct wire_process sim_tell_collections(const struct sim_thread *thread,
                                         struct wire_collections collections);

/*
 * A process with no maker is root's, is outside every step, and starts asleep. A step's new thread
 * first waits for a CPU. Whoever makes a thread, or does any of the following, runs for that at
 * once.
 */
struct sim_thread *sim_fork(struct sim_thread *maker, const char *name);
struct sim_thread *sim_clone(struct sim_thread *maker);
void sim_rename(struct sim_thread *thread, const char *name);
void sim_exec(struct sim_thread *thread);
void sim_exit(struct sim_thread *thread);
void sim_exit_to(struct sim_thread *thread, struct sim_thread *parent); /* which it wakes */
void sim_sleep(struct sim_thread *thread);
void sim_block(struct sim_thread *thread); /* in the state D */

/* The thread is bound to that CPU, and wants all of it until it sleeps or blocks. */
void sim_wake(struct sim_thread *waker, struct sim_thread *thread, int cpu);
void sim_interrupt(enum observed_source source, struct sim_thread *thread, int cpu);

/* The observer sees an interrupt that has just ended. It takes no thread's CPU. */
void sim_take_interrupt(int cpu, unsigned taker, int64_t length_ns);

/* It wants that share of a CPU. With less than 1, a timer wakes it for each piece of work. */
void sim_behave(struct sim_thread *thread, double share);

void sim_move_out(struct sim_thread *thread); /* of its step's cgroup */
struct sim_thread *sim_find(pid_t tid);

/* The observer's map of the node, or NULL while the daemon does not read it. */
const struct observed_node *sim_observed(void);
