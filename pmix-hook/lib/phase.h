/* What libcosched offers to the hook alone. The two are installed together. */
#pragma once

#include <stdbool.h>

/*
 * Enters or leaves the I/O phase, in which the process is detached. Phases do not nest, and leave
 * the count of cosched_detach() alone. A process that starts detached starts in this phase.
 */
int cosched_set_io_phase(bool io);

/* Progress for a trial. cosched_progress() outranks an optimizer's steps, and those collectives. */
void cosched_count_step(void);
void cosched_count_collective(void);
