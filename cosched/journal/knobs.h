/* Changing the kernel's reserve, and putting it back. These can block. */
#pragma once

#include "cosched/journal/journal.h"

/* Down to SHRUNK_GUARD_NS of each second. If that fails, the fair servers are left as they were. */
bool knobs_shrink(struct journal *journal, struct problem *problem);

/* Switches throttling off, and with it the need for a real-time budget. */
bool knobs_lift(struct journal *journal, struct problem *problem);

/* Leaves alone a setting that someone else has changed since. The kernel may refuse while a
 * thread with no budget is real-time, so call this again then. */
void knobs_restore(struct journal *journal);
