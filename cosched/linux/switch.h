/*
 * `cosched off`. A switch is a file in /run, so it holds whether or not a daemon runs or answers.
 * The job id 0 stands for the whole node.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct off_switch {
    bool thrown;
    uint32_t job_id;
    uint32_t uid;     /* who threw it */
    char reason[128]; /* as they typed it */
};

struct off_switch switch_read(uint32_t job_id);

/* Needs root. Returns 0, or -1 with errno. */
int switch_set(uint32_t job_id, bool off, uint32_t uid, const char *reason);
