/* Who has kept the steps' threads from their CPUs, by the observer's logs and by /proc/stat. */
#pragma once

#include "cosched/daemon/observe/facts.h"

/* False for lack of memory. */
bool stalls_start(struct facts *facts);

/* Begins a round of the CPUs if the agenda says so, or goes on with the last. */
void stalls_read(struct facts *facts);

/* The hypervisor's share, which has no events. */
void stalls_read_steal(struct facts *facts);
