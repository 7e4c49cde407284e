/* Who waits on the steps' CPUs, and for whom. */
#pragma once

#include "cosched/daemon/observe/facts.h"

/* Copies the records of those CPUs where anything but a computing rank has been. */
void queues_read(struct facts *facts);
