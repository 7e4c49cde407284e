/* What libcosched offers to the hook alone. The two are installed together. */
#pragma once

#include <stdbool.h>

/*
 * Enters or leaves the I/O phase, in which the process is detached. Phases do not nest, and leave
 * the count of cosched_detach() alone. A process that starts detached starts in this phase.
 */
int cosched_set_io_phase(bool io);

/* Progress for a trial, unless the process calls cosched_progress(). */
void cosched_count_collective(void);
