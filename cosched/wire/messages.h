/*
 * What coschedd and its clients say to each other: one fixed-size struct for each packet, on
 * SOCK_SEQPACKET sockets. Both ends are on one machine, so fields are in its byte order.
 * Any change to a struct needs a new WIRE_VERSION; the header alone never changes.
 */
#pragma once

#include <sched.h>
#include <stdint.h>

#define WIRE_RUN_DIR "/run/cosched"
#define WIRE_CONTROL_SOCKET WIRE_RUN_DIR "/control.sock" /* root only */
#define WIRE_PUBLIC_SOCKET WIRE_RUN_DIR "/public.sock"

/* In the plugin's file, before the release of Slurm as a number such as 0x160508. */
#define WIRE_PLUGIN_MARK "cosched is built for Slurm "

#define WIRE_MAGIC 0x68637363
#define WIRE_VERSION 1

#define WIRE_NAME_SIZE 32
#define WIRE_TEXT_SIZE 512
#define WIRE_MAX_GROUPS 1024
#define WIRE_MAX_FLIPS 256
#define WIRE_MAX_THREADS 128
#define WIRE_SLOTS 128
#define WIRE_REASON_SIZE 128
#define WIRE_BATCH_STEP UINT32_MAX

enum wire_type {
    WIRE_OTHER_VERSION, /* header alone: the answer to a version that we do not speak */

    /* Control socket. A step stays in the schedule until its connection closes. */
    WIRE_JOIN,     /* wire_join */
    WIRE_ADMITTED, /* wire_word, as are the next three */
    WIRE_REFUSED,
    WIRE_NOTICE,   /* for the user */
    WIRE_FAREWELL, /* the daemon was told to stop, so do not start it again */

    /* Public socket. These four are a header alone, act on the peer, and get a wire_process. */
    WIRE_QUERY,
    WIRE_DETACH,
    WIRE_ATTACH,
    WIRE_HOLD, /* detach for good: WIRE_ATTACH no longer acts on the peer or its children */
    WIRE_PROCESS,

    WIRE_GET_NODE, /* header alone */
    WIRE_NODE,
    WIRE_GET_STEP,
    WIRE_STEP,
    WIRE_EFFORT, /* gets no answer, and the connection then takes nothing else */
    WIRE_SWITCH, /* gets WIRE_ADMITTED once it has taken effect, or WIRE_REFUSED */
    WIRE_GET_THREADS,
    WIRE_THREADS,

    WIRE_TALLY, /* on the control socket, each second and at the end, for WIRE_REPORT */
    WIRE_TYPES
};

struct wire_header {
    uint32_t magic;
    uint16_t version;
    uint16_t type;
};

enum {
    WIRE_STRICT = 1 << 0,
    WIRE_START_DETACHED = 1 << 1,
    WIRE_ONE_NODE = 1 << 2,
    WIRE_REJOIN = 1 << 3, /* the step is running, and has lost its daemon */
    WIRE_HARD_NOISE = 1 << 4,
    WIRE_BINDS_ITSELF = 1 << 5, /* its tasks are scripts or launchers, or OpenMP is told to bind */
    WIRE_REPORT = 1 << 6,
    WIRE_CLOCK_ONLY = 1 << 7, /* no step: an idle daemon is to measure by this policy's clock */
};

/* How a step spends its time. Of two in one slot of the timeline, the later here is shown. */
enum wire_use {
    WIRE_USE_FAVORED,
    WIRE_USE_WINDOW,
    WIRE_USE_DETACHED,
    WIRE_USE_PAUSED,
    WIRE_USE_OUT_OF_SYNC,
    WIRE_USES
};

/* A step's totals on this node. */
struct wire_tally {
    struct wire_header header;
    int64_t start_ns; /* grid time; 0 before the step has joined */
    int64_t period_ns;
    int64_t favored_ns; /* of each period */
    int64_t spent_ns[WIRE_USES];
    int64_t waited_ns[WIRE_USE_WINDOW + 1]; /* for a CPU, by all its threads together */
    int64_t flips;
    int64_t total_lateness_ns;
    int64_t worst_lateness_ns;
    int64_t worst_error_ns; /* of the clock; -1 if it has never had a bound */
    int64_t slot_ns;
    uint8_t timeline[WIRE_SLOTS];
    char cause[WIRE_TEXT_SIZE]; /* of the last pause that the user was told of */
};

struct wire_join {
    struct wire_header header;
    uint32_t job_id;
    uint32_t step_id;
    uint32_t flags;
    uint32_t uid;
    uint32_t group_count;
    uint32_t groups[WIRE_MAX_GROUPS];
    uint32_t job_cores; /* how many the job holds on this node */
    int32_t injector;   /* the process that makes noise for the step, or 0 */
    uint32_t cpus_per_task;
    cpu_set_t cpus; /* that the tasks start with */
    cpu_set_t slurmd_cpus;
    char class_name[WIRE_NAME_SIZE];
    char policy_path[WIRE_TEXT_SIZE]; /* "" for the daemon's own */
    char account[WIRE_TEXT_SIZE];
    char partition[WIRE_TEXT_SIZE]; /* "" if Slurm has not told these two */
    struct wire_tally tally;        /* so far, with WIRE_REJOIN */
    char cgroups[4096];             /* /proc/PID/cgroup of a task */
};

/* Where the cause of a refusal lies, which tells whether other nodes are likely to share it. */
enum wire_blame {
    WIRE_BLAME_NODE,
    WIRE_BLAME_POLICY,
    WIRE_BLAME_REQUEST,
    WIRE_BLAME_JOB /* its account or partition, which only the nodes know */
};

/* What Balance= needs of the ranks: to report their effort, and perhaps to give way as they wait.
 */
enum wire_advice {
    WIRE_ADVISE_NOTHING,
    WIRE_ADVISE_YIELD, /* to a rank on the same CPU */
    WIRE_ADVISE_SLEEP, /* for the sake of one on the same core */
};

struct wire_word {
    struct wire_header header;
    int16_t blame;
    int16_t advice; /* with WIRE_ADMITTED */
    char text[WIRE_TEXT_SIZE];
};

enum wire_state {
    WIRE_OUTSIDE, /* of every co-scheduled step */
    WIRE_ATTACHED,
    WIRE_DETACHED,
    WIRE_HELD,
    WIRE_UNKNOWN_YET, /* nothing was done: ask again */
};

/* A child starts in the state that its parent had at the fork. */
struct wire_process {
    struct wire_header header;
    int64_t window_start_ns; /* CLOCK_REALTIME; the present window, else the next */
    int64_t window_end_ns;
    int32_t state;
    int32_t unused;
};

/* A rank's totals since MPI_Init. */
struct wire_effort {
    struct wire_header header;
    int64_t elapsed_ns;
    int64_t computed_ns;
    int64_t waited_ns;
    int64_t calls;
};

struct wire_node {
    struct wire_header header;
    int32_t daemon_pid;
    int32_t guard_pid;
    int32_t clerk_pid;
    int16_t synchronized;
    int16_t settling; /* it is too early to tell */
    int64_t offset_ns;
    int64_t error_ns; /* INT64_MAX if unbounded */
    int64_t max_error_ns;
    char source[WIRE_NAME_SIZE]; /* "" until a policy has been read */
    char why[WIRE_TEXT_SIZE];
    char reference[WIRE_TEXT_SIZE];
    char trouble[WIRE_TEXT_SIZE];
    cpu_set_t isolated_cpus; /* empty if no step is isolated */
    cpu_set_t system_cpus;
    char unmoved[WIRE_TEXT_SIZE];
};

struct wire_get_step {
    struct wire_header header;
    int32_t cursor; /* 0, then that of the last wire_step */
};

struct wire_flip {
    int64_t boundary_ns; /* grid time */
    int32_t lateness_ns; /* from the boundary to the first system call */
    int32_t duration_ns; /* from there to the end of the last */
};

/* Root sees every step, and others their own. */
struct wire_step {
    struct wire_header header;
    int32_t cursor; /* 0 if there are no more steps, and nothing else is set */
    uint32_t job_id;
    uint32_t step_id;
    uint32_t uid;
    uint32_t threads;
    uint32_t busy_threads;
    uint32_t detached_threads;
    uint32_t barred_threads;
    char class_name[WIRE_NAME_SIZE];
    char state[WIRE_NAME_SIZE]; /* "favored", "window" or "paused" */
    char reason[WIRE_TEXT_SIZE];
    uint32_t pin; /* these three as in the class */
    uint32_t measures;
    uint32_t balance;
    uint32_t isolated;
    uint32_t pinned_threads;
    uint32_t balanced_ranks;
    uint32_t balance_changes;
    uint32_t balance_retreats;
    int64_t spent_ns[WIRE_USES];
    uint64_t flip_count;
    struct wire_flip flips[WIRE_MAX_FLIPS]; /* a ring: flip N is at N % WIRE_MAX_FLIPS */
};

struct wire_switch {
    struct wire_header header;
    uint32_t job_id; /* 0 for the node, which only root may switch */
    uint32_t off;
    char reason[WIRE_REASON_SIZE];
};

struct wire_get_threads {
    struct wire_header header;
    int32_t cursor; /* of the wire_step */
    int32_t after;  /* 0, then the last id of the last answer */
};

/* Why a thread has its level. */
enum wire_why {
    WIRE_WHY_BUSY,
    WIRE_WHY_HELPER,
    WIRE_WHY_WINDOW,
    WIRE_WHY_LIGHT,
    WIRE_WHY_DETACHED,
    WIRE_WHY_PAUSED,
    WIRE_WHY_STRAYED,
    WIRE_WHY_LIMITED,
    WIRE_WHYS
};

struct wire_threads {
    struct wire_header header;
    uint32_t count; /* 0 if there are no more */
    struct wire_thread {
        int32_t tid;
        int32_t process;
        int32_t level_kind; /* never LEVEL_OWN */
        int32_t level_value;
        uint32_t why;
        float computing; /* shares of its time, as Balance has measured them; else 0 */
        float waiting;
    } threads[WIRE_MAX_THREADS];
};
