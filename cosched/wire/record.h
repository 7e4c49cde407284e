/* What the plugin hands to cosched-record, the program that writes a step's record. */
#pragma once

#include "cosched/wire/messages.h"

#include <linux/limits.h>

#define RECORD_SHORTEST_NS 10000000000LL /* of a step whose record the site keeps */

struct wire_record {
    struct wire_join step; /* with its last tally and details */
    uint32_t node_index;
    uint32_t node_count;
    int64_t ended_ns;    /* monotonic */
    int64_t realtime_ns; /* CLOCK_REALTIME at that instant */
    int64_t switches;    /* -1 where the kernel does not count them */
    int64_t migrations;
    char node_name[64];
    char refusal[WIRE_TEXT_SIZE];
    char folder[PATH_MAX];
    char node_list[16384]; /* "" if it is longer */
    uint32_t restart;      /* how often the job has been requeued */
    char program[64];
    uint32_t only_waited;
    uint32_t is_sites;       /* `folder` is that of Records=, and not the user's */
    struct wire_noise noise; /* all zeros if none has come */
};
