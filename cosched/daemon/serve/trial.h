/* The progress that a step makes in the blocks of its trial. */
#pragma once

#include "cosched/core/trial.h"
#include "cosched/daemon/decide/plan.h"

/* The progress that one of a step's processes makes in its trial. Times are grid time. */
struct progress {
    struct wire_trial totals;
    int64_t void_ns; /* until when the step was last paused for a cause that is not the class's */
    bool is_void;    /* it still is */

    pid_t counter;    /* the process whose progress counts */
    int64_t heard_ns; /* from it */
    int64_t count;    /* by then */
    int64_t mark_ns;  /* the next time at which its progress is wanted */
    int64_t begun_ns; /* the last such time that began a measurement, or 0 */
    double begun_at;  /* the progress by then */
    struct trial_pair pair;
    struct trial_series series;
};

/* A step that rejoins goes on from the totals of the daemon that died. */
void progress_prepare(struct progress *trial, const struct step_plan *step);

/* Returns after when that process should tell of its progress again, or 0 for never. */
int64_t progress_hear(struct progress *trial, pid_t process, const struct wire_progress *progress,
                      int64_t grid_ns);

/* Returns true if the overflows so far have just made the trial worthless. */
bool progress_review(struct progress *trial, const struct step_plan *step, int64_t grid_ns);
