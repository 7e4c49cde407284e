/* Shedding what the daemon would otherwise inherit from the step that started it. */
#pragma once

#include "cosched/core/problem.h"

/* Descriptors, signals, environment, limits and groups. */
void startup_reset(void);

/* Takes the mounts of process 1, if /run and the policy are the same files there. */
void startup_leave_mounts(const char *policy_path);

/* Goes on in a child with a session of its own, outside the cgroups and CPUs of the caller. */
bool startup_detach(struct problem *problem);

/* All but the three standard ones. */
void startup_close_descriptors(void);
