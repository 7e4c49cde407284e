/* This machine's topology, from hwloc. */
#pragma once

#include "cosched/core/placement.h"
#include "cosched/core/problem.h"

bool topology_read(struct topology *topology, struct problem *problem);
