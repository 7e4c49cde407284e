/* What has been done to the node. Only act/ writes any of it. Times are monotonic. */
#pragma once

#include "cosched/daemon/act/helpers.h"
#include "cosched/daemon/decide/plan.h"

struct thread_acts {
    struct journal_thread *record; /* NULL while the journal has no room */
    struct level level;
    bool is_unsettled; /* it may not really be at `level` */
    unsigned place_changes;
    int nudged_to;         /* one over the CPU of its last nudge, or 0 */
    int64_t nudged_ran_ns; /* what it had run by then */
};

struct step_acts {
    const struct step_plan *plan;
    struct journal_step *record;
    struct thread_acts *threads; /* by slot */
    unsigned changes, rescue_changes;
    enum standing standing;
    bool has_priority;      /* the kernel has been found to allow it */
    bool has_hard_noise;    /* at its rung */
    struct problem refusal; /* or "" */

    struct outcome outcome;
    struct wire_flip last_flip;
    struct id_list rebound; /* threads whose CPUs may have changed in this pass */
};

struct acts {
    struct journal *journal;
    struct helpers helpers;
    struct step_acts *steps[JOURNAL_STEPS]; /* by slot */
    struct order order;                     /* the last, without its housework and inquiry */
    bool owes_order;                        /* even if it is the same */
    unsigned audits;
    cpu_set_t watched;
    unsigned advised_observer; /* the number of the one that has had our advice */
};
