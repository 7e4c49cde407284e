/* Booking a step's time into its tally. */
#pragma once

#include "cosched/daemon/step.h"

/* Both bring the tally up to date, and the second counts the detached threads anew. */
void accounting_book_time(struct step *step, int64_t now_ns);
void accounting_count_detached(struct step *step, int64_t now_ns);

/*
 * For report=: how long the threads have waited for a CPU. The kernel counts a wait only when it is
 * over, so after a window this returns true, and wants a tick once they have had time to run.
 */
bool accounting_book_waits(struct step *step, bool at_tick);
void accounting_send(struct step *step);
