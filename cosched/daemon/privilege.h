#pragma once

#include <stdbool.h>

enum rank {
    RANK_GUARD,
    RANK_DAEMON,
    RANK_CLERK,
    RANK_ADMISSION,
    RANK_ISOLATOR,
    RANK_PTP4L
};

/*
 * Gives this process its name, its rung on the ladder and no more capabilities than its work
 * needs, for good. None keeps CAP_SYS_TIME. Returns false, with errno set, on failure.
 */
bool privilege_assume(enum rank rank);
