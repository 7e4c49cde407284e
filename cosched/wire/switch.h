/*
 * `cosched off`. A switch is a file in /run, so it holds whether or not a daemon runs or answers.
 * The job id 0 stands for the whole node.
 */
#pragma once

#include "cosched/wire/messages.h"

#include <stdbool.h>

struct off_switch {
    bool thrown;
    uint32_t job_id;
    uint32_t uid;                  /* who threw it */
    char reason[WIRE_REASON_SIZE]; /* as they typed it */
};

struct off_switch switch_read(uint32_t job_id);

/* Needs root. Returns 0, or -1 with errno. */
int switch_set(uint32_t job_id, bool off, uint32_t uid, const char *reason);

/* Makes WIRE_RUN_DIR, readable by all whatever the umask. */
void switch_make_folder(void);
