/* The progress that a step makes in the blocks of its trial. Times are grid time. */
#pragma once

#include "cosched/core/meter.h"
#include "cosched/daemon/decide/plan.h"

struct progress {
    struct wire_trial totals;
    struct meter meter;

    pid_t counter;    /* the process whose progress counts */
    int64_t heard_ns; /* from it */
    int64_t count;    /* by then */

    int64_t reviewed_ns;
    enum wire_pause pause;          /* since then */
    int64_t aside_ns;               /* in the present block */
    const char *cause;              /* of that, or of the present pair's loss */
    uint32_t switches[CPU_SETSIZE]; /* as the observer had counted them... */
    int64_t switches_ns;            /* ...at that monotonic time, or 0 */
};

/* A step that rejoins goes on from the totals of the daemon that died. */
void progress_prepare(struct progress *trial, const struct step_plan *step);

/* Returns after when that process should tell of its progress again, or 0 for never. */
int64_t progress_hear(struct progress *trial, pid_t process, const struct wire_progress *progress,
                      int64_t grid_ns);

void progress_review(struct progress *trial, const struct step_plan *step,
                     const struct facts *facts);
