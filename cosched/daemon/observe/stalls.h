/* Who has kept the steps' threads from their CPUs, by the observer's logs and by /proc/stat. */
#pragma once

#include "cosched/daemon/observe/facts.h"

/* False for lack of memory. */
bool stalls_start(struct facts *facts);

/* Before the threads that have ended are swept away. */
void stalls_read(struct facts *facts);

/* The hypervisor's share, which has no events. */
void stalls_read_steal(struct facts *facts);
