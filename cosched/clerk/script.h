/* What a process runs: its script, if it is an interpreter, and else its program. */
#pragma once

#include "cosched/linux/lineage.h"
#include "cosched/wire/noise.h"

enum script_role {
    SCRIPT_WORKS,
    SCRIPT_WRAPS,  /* it only runs another command, as sh -c and timeout do */
    SCRIPT_UNKNOWN /* it is just starting or ending, and has no command line */
};

/* This can wait for the process's memory lock, so it is only for those of system accounts. */
enum script_role script_name(const struct forebear *process, char name[NOISE_NAME_SIZE]);
