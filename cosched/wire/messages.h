/*
 * What coschedd and its clients say to each other: one struct for each packet, on SOCK_SEQPACKET
 * sockets. Both ends are on one machine, so fields are in its byte order.
 *
 * Plugin, command and daemon are of one release, and take no message of another WIRE_VERSION. Only
 * the frozen messages cross releases. Each keeps its number and its bytes, is taken in any version,
 * and is sent in the one that brought it.
 */
#pragma once

#include "config.h"
#include "cosched/wire/noise.h"
#include "cosched/wire/trial.h"

#include <sched.h>
#include <stdint.h>

#define WIRE_CONTROL_SOCKET RUN_DIR "/control.sock" /* root only */
#define WIRE_PUBLIC_SOCKET RUN_DIR "/public.sock"

/* In the plugin's file, before the release of Slurm as a number such as 0x160508. */
#define WIRE_PLUGIN_MARK "cosched is built for Slurm "

#define WIRE_MAGIC 0x68637363
#define WIRE_VERSION 3 /* rises when a message that is not frozen has changed since a release */

#define WIRE_NAME_SIZE 32
#define WIRE_TEXT_SIZE 512
#define WIRE_MAX_GROUPS 1024
#define WIRE_MAX_FLIPS 256
#define WIRE_MAX_THREADS 128
#define WIRE_USES 5
#define WIRE_RIVALS 8
#define WIRE_REASON_SIZE 128
#define WIRE_BATCH_STEP UINT32_MAX

enum wire_type {
    /* Frozen, so that a stranger can be told why, and cosched off works against any release. */
    WIRE_OTHER_VERSION = 0, /* header alone: the answer to what we do not speak */
    WIRE_DONE = 2,          /* wire_word, as is the next */
    WIRE_REFUSED = 3,
    WIRE_SWITCH = 16, /* gets WIRE_DONE once it has taken effect, or WIRE_REFUSED */

    /* Frozen, for applications. Each acts on the peer, and all but WIRE_EFFORT get a wire_process.
     */
    WIRE_QUERY = 6, /* header alone, as are the next three */
    WIRE_DETACH = 7,
    WIRE_ATTACH = 8,
    WIRE_HOLD = 9, /* detach for good: WIRE_ATTACH no longer acts on the peer or its children */
    WIRE_PROCESS = 10,
    WIRE_EFFORT = 15, /* the connection then takes nothing else */
    WIRE_PROGRESS = 22,
    WIRE_COLLECTED = 23,
    WIRE_PACE = 24,

    /*
     * Control socket. A step stays in the schedule until its connection closes. The numbers start
     * above all of release 1.1.0, whose daemon would act on a type that it knows in any version.
     */
    WIRE_JOIN = 32, /* gets WIRE_JOINED or WIRE_REFUSED; with WIRE_CLOCK_ONLY, WIRE_DONE */
    WIRE_JOINED,
    WIRE_NOTICE,   /* wire_word, for the user */
    WIRE_FAREWELL, /* wire_word: the daemon was told to stop, so do not start it again */
    WIRE_DETAILS,  /* before each WIRE_TALLY */
    WIRE_TALLY,    /* each second and at the end, for WIRE_REPORT */
    WIRE_NOISE,    /* now and then, and at the end; the plugin hands it back after a rejoin */

    /* Public socket. */
    WIRE_GET_NODE, /* header alone */
    WIRE_NODE,
    WIRE_GET_STEP,
    WIRE_STEP,
    WIRE_GET_THREADS,
    WIRE_THREADS,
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
    WIRE_REPORT = 1 << 6,       /* it leaves a record, for its user or for the site */
    WIRE_CLOCK_ONLY = 1 << 7,   /* no step: an idle daemon is to measure by this policy's clock */
    WIRE_BESIDE = 1 << 8,       /* its tasks are tools, and no ranks */
    WIRE_TRIAL = 1 << 9,
    WIRE_NO_TRIAL = 1 << 10,  /* whatever the policy says */
    WIRE_CORE_SPEC = 1 << 11, /* the job holds the node, but for the system's cores */
    WIRE_GC = 1 << 12,
};

/* A struct tally, which the plugin only keeps for the next daemon and for the record. */
struct wire_tally {
    struct wire_header header;
    int64_t totals[177];
};

/* All zeros where the daemon cannot see what a step waits for. */
struct wire_rescues {
    int64_t seen;
    int64_t count;
    int64_t rescued_ns;
    int64_t held_up_ns;
    char held_up_by[WIRE_NAME_SIZE]; /* the task of the longest wait */
    int64_t longest_wait_ns;
};

/* As they really were. The tally has the windows as the class names them. */
struct wire_windows {
    int64_t elastic; /* as in the class */
    int64_t count;
    int64_t total_ns;
    int64_t longest_ns;
    int64_t last_ns;
    int64_t floor_ns;   /* that those of a second add up to, at least */
    int64_t overflowed; /* how many have ended on work that was waiting at their start */
};

/* A step keeps its class and its clock, so it hands them to the next daemon if one dies. */
struct wire_class {
    int32_t favored[2], unfavored[2]; /* kind and value */
    int64_t period_ns, favored_ns, longest_ns;
    uint32_t measures, balance;
    uint8_t elastic, reserves, shrinks, rescue, allows_noise, pin, lifts;
    char defer[256];
    char records[256];
};

struct wire_clock {
    char source[8], ptp_interface[16], ptp_master[256], ptp_socket[108], chrony_socket[108];
    int64_t ptp_domain, max_error_ns;
};

/* Why a step is out of its schedule. */
enum wire_pause {
    PAUSE_NONE,
    PAUSE_OFF,
    PAUSE_DENIED,
    PAUSE_STEPD_STOPPED,
    PAUSE_DISPLACED,
    PAUSE_TOO_MANY,
    PAUSE_COSTLY,
    PAUSE_CLOCK,
    PAUSE_STARVATION,
    PAUSE_HELD_UP,
    PAUSE_CHURN,
    PAUSE_CROWDED,
    PAUSE_TRIAL,
    PAUSE_WARM_UP, /* only in the totals: PAUSE_CLOCK, while a new clock takes its first
                      measurements */
    PAUSE_BLIND,   /* the observer is not attached */
    PAUSE_NEIGHBOUR,
    PAUSE_SUSPENDED,
    PAUSE_NO_DAEMON, /* only in the totals: coschedd had died, or was told to exit */
    PAUSE_KINDS,
};
#define WIRE_PAUSES 24

enum wire_collection {
    WIRE_ALIGNED,
    WIRE_FORCED,           /* the process could not wait for its window */
    WIRE_OTHER_COLLECTION, /* the program's own, or Python's while we held none back */
    WIRE_COLLECTION_KINDS
};

/* Python's full collections. */
struct wire_collections {
    int64_t processes;
    int64_t counts[WIRE_COLLECTION_KINDS];
    int64_t times_ns[WIRE_COLLECTION_KINDS];
};

/* The totals that a tally has no room for. */
struct wire_details {
    struct wire_header header;
    struct wire_rescues rescues;
    struct wire_windows windows;
    int64_t paused_ns[WIRE_PAUSES];
    struct wire_trial trial;
    struct wire_collections collections;
    struct noise_program rivals[WIRE_RIVALS]; /* its own helpers, in the favored span */
    struct wire_class class;
    struct wire_clock clock;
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
    struct wire_details details;    /* so far, with WIRE_REJOIN */
    char qos[WIRE_TEXT_SIZE];
    char slurm_conf[WIRE_TEXT_SIZE]; /* that slurmd was given, or "" */
    char release[WIRE_NAME_SIZE];
};

/* Where the cause of a refusal lies, which tells whether other nodes are likely to share it. */
enum wire_blame {
    WIRE_BLAME_NODE,
    WIRE_BLAME_POLICY,
    WIRE_BLAME_REQUEST,
    WIRE_BLAME_JOB,  /* its account or partition, which only the nodes know */
    WIRE_BLAME_CORES /* it lacks only a few for an exclusive class */
};

/* What Balance= needs of the ranks: to report their effort, and perhaps to give way. */
enum wire_advice {
    WIRE_ADVISE_NOTHING,
    WIRE_ADVISE_YIELD, /* to a rank on the same CPU */
    WIRE_ADVISE_SLEEP, /* for the sake of one on the same core */
};

struct wire_word {
    struct wire_header header;
    int16_t blame;
    int16_t unused;
    char text[WIRE_TEXT_SIZE];
};

struct wire_joined {
    struct wire_header header;
    int32_t advice;
    struct wire_details details;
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

/* The answer's window_start_ns says after when to tell of progress again, or is 0 for never. */
struct wire_progress {
    struct wire_header header;
    int64_t counts;
    int64_t count;     /* with the one that has just been made */
    int64_t before_ns; /* CLOCK_REALTIME of the one before that, and of that */
    int64_t at_ns;
};

/*
 * Those since the last such message. The answer's two times are when the windows of the periods
 * number 0 and 1 of grid time opened, or zeros if the step has no grid to keep to.
 */
struct wire_collected {
    struct wire_header header;
    struct wire_collections collections;
};

/* A rank's totals since MPI_Init, for the word "profile". They replace its last. */
struct wire_pace {
    struct wire_header header;
    int64_t rank;
    int64_t elapsed_ns;
    int64_t computed_ns; /* outside the calls in which it may wait for others */
    int64_t waits;       /* those calls, collective or not; polls count once for each success */
    struct noise_grain grains[NOISE_GRAINS];
};

struct wire_noise {
    struct wire_header header;
    struct noise_sums sums;
    struct noise_detail detail;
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
    char release[WIRE_NAME_SIZE];
    int64_t overflows; /* of the observer's table, queues and ring, since it was attached */
    char untraced[WIRE_TEXT_SIZE]; /* why the observer was not attached, or "" */
    char unshrunk[WIRE_TEXT_SIZE]; /* why KernelGuard=shrink has last failed, or "" */
    char weakness[WIRE_TEXT_SIZE]; /* why the clock cannot hold MaxClockError at all times, or "" */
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
    uint32_t exempt_threads;
    char class_name[WIRE_NAME_SIZE];
    char state[WIRE_NAME_SIZE]; /* "favored", "window", "paused", "trial" or "watched" */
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
    struct wire_details details;
    struct noise_sums noise;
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
    WIRE_WHY_RESCUE,
    WIRE_WHY_DEFERRED,
    WIRE_WHY_WATCHED,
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
    struct wire_favor {
        int32_t level_kind; /* that the thread has in the favored span */
        int32_t level_value;
        float share; /* of a CPU, in the last seconds */
    } favors[WIRE_MAX_THREADS];
};
