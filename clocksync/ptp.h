/* Judges what ptp4l says, round after round. No I/O. */
#pragma once

#include "clocksync/finding.h"
#include "clocksync/fit.h"
#include "clocksync/phc.h"
#include "clocksync/ptp_message.h"

/* Starts as all zeros. */
struct ptp_history {
    struct ptp_status last; /* the last round that showed a Sync and a path delay */
    int64_t advanced_ns;    /* monotonic time of the last round that showed a new Sync */
    struct fit fit;
};

struct ptp_round {
    struct ptp_status status;
    struct instant now;
    bool may_serve;                /* this host is PtpMaster */
    const struct phc_reading *phc; /* under hardware stamps; NULL if it could not be read */
    bool runs_free;                /* the ptp4l is ours, so nothing steers that clock */
};

void ptp_judge(struct ptp_history *history, const struct ptp_round *round, struct finding *finding);
