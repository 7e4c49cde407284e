/* What the daemon says of this node, and the ways to show it. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/wire/switch.h"

#include <jansson.h>

struct survey {
    struct off_switch off; /* the node's */
    int fd;                /* -1 if no daemon runs */
    struct wire_node node;
    struct wire_step *steps;
    size_t step_count;
};

/* Of one job's steps, or of all for 0. False, with errno, if a daemon does not answer. */
bool survey_take(struct survey *survey, uint32_t job_id);
void survey_end(struct survey *survey);
void survey_explain_silence(struct problem *problem);

const char *step_name(const struct wire_step *step, char name[32]);

/* Starts a daemon as the plugin does. It first undoes what a dead one has left. */
bool daemon_start(void);

/* Adds the step's threads to the array, or prints them if that is NULL. */
bool threads_show(const struct survey *survey, const struct wire_step *step, json_t *array);

void metrics_print(const struct survey *survey, bool answered);
