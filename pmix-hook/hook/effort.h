/*
 * Balance=: a rank tells the daemon how long it computes and waits, and gives way as it waits.
 * Only the thread that has called MPI_Init calls these. Times are monotonic.
 */
#pragma once

#include "pmix-hook/hook/wrapper.h"

extern const struct wrapper effort_wrappers[];

/* Returns false unless the plugin has set $COSCHED_BALANCE, and the others then do nothing. */
bool effort_begin(int64_t now_ns);
void effort_end(void);

/* Around each call in which it may wait. One wait goes on through a loop of polls. */
void effort_enter(int64_t now_ns, bool goes_on);
void effort_leave(int64_t now_ns, int64_t waited_ns, bool is_over);
