/* A step's totals, and a timeline of fixed size that grows coarser as the step goes on. */
#pragma once

#include "cosched/core/schedule.h"
#include "cosched/wire/messages.h"

/* Takes all zeros, or the tally of a daemon that died, since when the step counts as paused. */
void tally_start(struct wire_tally *tally, const struct schedule *schedule, int64_t grid_ns);

/* That share of the time goes to WIRE_USE_DETACHED instead. */
void tally_spend(struct wire_tally *tally, enum wire_use use, double detached, int64_t ns);

void tally_flip(struct wire_tally *tally, int64_t lateness_ns);
void tally_clock(struct wire_tally *tally, int64_t error_ns);

int64_t tally_total(const struct wire_tally *tally);
double tally_favored_share(const struct wire_tally *tally);
