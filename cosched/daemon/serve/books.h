/* What is kept for users and administrators to read. Only serve/ writes any of it. */
#pragma once

#include "cosched/core/tally.h"
#include "cosched/daemon/act/acts.h"
#include "cosched/daemon/serve/trial.h"
#include "cosched/orders/counters.h"

struct thread_noise {
    int64_t wanted_ns; /* running or waiting, by the end of the last second */
    uint16_t row;      /* in this second, or 0 */
    uint16_t rank;     /* one over its index in the profile, or 0 */
    bool has_woken;    /* in the last second */
};

struct thread_books {
    struct thread_noise noise;
    bool is_booked;                 /* so the next two mean something */
    int64_t waited_ns, taken_ns;    /* as far as they are booked */
    struct observed_times marks[2]; /* at the last two audits */
    const char *why;                /* as last logged for LogLevel=debug, as is the next */
    unsigned place_changes;
};

/* Times are monotonic. */
struct totals {
    bool has_started; /* until then Slurm holds the tasks */
    struct tally tally;
    int64_t paused_ns[WIRE_PAUSES];
    struct wire_collections collections;
    struct noise_program rivals[WIRE_RIVALS];
    char held_up_by[WIRE_NAME_SIZE]; /* as the user may know it */
    int64_t longest_wait_ns;
    bool has_had_clock;

    /* As they have been since `booked_ns`. */
    int64_t booked_ns;
    enum wire_pause pause;
    bool is_favored; /* by its nominal schedule */
    double detached_share;
    enum standing waits_standing; /* since its threads' waits were last booked */

    int64_t flip_count; /* under this daemon */
    struct wire_flip flips[WIRE_MAX_FLIPS];
};

/* Each cause is told once. */
struct notices {
    bool has_joined, has_old_clock;
    int64_t reviewed_ns;
    enum wire_pause pause; /* since then */
    int64_t paused_ns[PAUSE_KINDS];
    int64_t strayed_ns;
    unsigned told_pauses;
    int clock_outages;
    bool told_starvation, told_strayed, told_limited, told_isolation, told_old_clock;
    bool has_lost_interrupts;
};

/* The time between two audits. Arrays are by cause. */
struct noise_second {
    int64_t since_ns;
    int64_t ranks_ns, asleep_ns, wanted_ns, stalled_ns;
    int64_t unplaced_ns; /* taken by causes that had no place yet */
    int tasks, rows;
    bool keeps_waking;
    float least_ns, its_least_ns[NOISE_CAUSES];
    int64_t taken_ns[NOISE_CAUSES], brief_ns[NOISE_CAUSES];
};

/* Its pages are touched only as far as the step has ranks and stalls. */
struct noise_books {
    struct noise_second second;
    unsigned seconds;
    bool is_observed;                  /* since the last pass */
    bool ranks_sleep;                  /* they did in the last second */
    int64_t stolen_ns, unenrolled_ns;  /* as far as they are booked */
    int64_t place_costs_ns, chance_ns; /* see culprits.c */
    struct wire_noise kept;
    float rows[1 + NOISE_RANKS][NOISE_CAUSES]; /* what a thread has lost in this second */
};

/* The step's part in the node's counters. */
struct counting {
    struct class_counters *class;
    int64_t counted[COUNTS]; /* its totals, as far as they are in those */
};

struct step_books {
    const struct step *step;
    const struct step_plan *plan;
    const struct step_acts *acts;
    int plugin;
    bool is_refused;
    struct thread_books *threads; /* by slot */
    struct totals totals;
    struct counting counting;
    struct notices notices;
    struct progress progress;

    struct logged {
        enum wire_pause pause;
        int64_t windows, overflowed;
        unsigned changes;
        bool weighs_little;
    } logged; /* for LogLevel=debug */

    struct noise_books noise;
};

struct books {
    const struct facts *facts;
    const struct plan *plan;
    const struct acts *acts;
    struct step_books *steps[JOURNAL_STEPS]; /* by slot */
    struct problem unmoved, unshrunk;        /* as last logged */
    int64_t logged_ns;
};
