/* One step on this node: whether it follows its schedule just now, and its flips. */
#pragma once

#include "cosched/daemon/admission.h"
#include "cosched/daemon/balancing.h"
#include "cosched/daemon/grid.h"
#include "cosched/daemon/roster.h"
#include "cosched/daemon/starvation.h"
#include "cosched/daemon/tally.h"
#include "cosched/wire/switch.h"

/* Why a step runs as it would without cosched, for the time being. */
enum pause {
    PAUSE_NONE,
    PAUSE_OFF,
    PAUSE_DENIED,
    PAUSE_STEPD_STOPPED,
    PAUSE_DISPLACED,
    PAUSE_TOO_MANY,
    PAUSE_COSTLY,
    PAUSE_CLOCK,
    PAUSE_STARVATION,
    PAUSE_CROWDED,
    PAUSE_KINDS,
};

struct step {
    int fd; /* to the plugin */
    struct admission admission;
    struct roster roster;
    struct phase phase;
    char label[32]; /* JOB.STEP */

    enum pause pause;
    bool answered; /* the plugin has its verdict */
    bool ever_joined;
    bool displaced;        /* a batch step, by a step of its own job with another schedule */
    struct off_switch off; /* that of the node, or else that of its job */
    bool stepd_stopped;
    bool just_detached; /* a process, since the last tick */
    int64_t crowded_until_ns;
    int64_t crowded_hold_ns;
    int slow_flips;         /* in a row */
    size_t costly_threads;  /* how many threads proved too many to flip, or 0 */
    struct suspect starved; /* a system task on its CPUs; the id is 0 if there is none */

    cpu_set_t busy_cpus; /* where its tasks are */
    bool shares_cores;   /* by the places that Pin or Balance gave them */
    bool shares_cpus;
    bool isolated;
    bool isolation_undone; /* by another program */
    struct balancing balancing;

    /* For notices.c. */
    int64_t reviewed_ns;
    int64_t paused_ns[PAUSE_KINDS];
    int64_t strayed_ns;
    unsigned told_pauses;
    unsigned told_bars;
    bool told_starvation;
    bool told_isolation;
    int clock_outages;

    struct wire_tally tally;
    int64_t tallied_ns;
    double detached_share; /* of its threads */
    bool waits_due;        /* those of the standing that has ended have yet to be booked */
    enum standing ended_standing;

    uint64_t flip_count;
    struct wire_flip flips[WIRE_MAX_FLIPS];
};

/* Takes the descriptor only on success. `previous` is the journal of a daemon that died. */
struct step *step_create(const struct admission *admission, int fd, struct journal *journal,
                         const struct journal *previous, struct problem *problem);
void step_destroy(struct step *step);

/* The flip path: brings every thread to its level for this instant. */
void step_advance(struct step *step, struct grid *grid);

/* Pauses the step for a time that grows if this keeps happening. */
void step_found_crowded(struct step *step, int64_t now_ns);

/* Returns true if the clerk has work as a result. */
bool step_review_yield(struct step *step, bool at_tick);

void step_note_starvation(struct step *step, const struct starvation *starvation);
void step_check_stepd(struct step *step);

/* Follows `cosched off` and `on`. Returns true if the step's switch has been thrown. */
bool step_review_switch(struct step *step, const struct off_switch *of_node);
