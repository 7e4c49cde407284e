/* What the daemon says of this node, and the ways to show it. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/linux/switch.h"
#include "cosched/wire/wire.h"

#include <jansson.h>

#define SURVEY_OTHER_RELEASE                                                                       \
    "the running coschedd is of another version than this command, and takes no new step"
#define SURVEY_OTHER_RELEASE_REMEDY                                                                \
    "Let it exit after its last step, or restart coschedd.service between jobs."

struct survey {
    struct off_switch off; /* the node's */
    int fd;                /* -1 if no daemon runs */
    struct wire_node node;
    struct problem clock_failure; /* the last, while no measurement has succeeded since; or "" */
    struct wire_step *steps;
    size_t step_count;
};

/*
 * Of one job's steps, or of all for 0. False, with errno, if a daemon does not answer. That is
 * EPROTONOSUPPORT if it is of another release.
 */
bool survey_take(struct survey *survey, uint32_t job_id);
void survey_end(struct survey *survey);
void survey_explain_silence(struct problem *problem);

/* For root: has a daemon follow that policy's clock for a while, as the first step would. */
bool survey_wake_daemon(const char *policy_path);

/* Takes a survey once the daemon's clock has settled, or after 9 s. */
bool survey_take_settled(struct survey *survey);

/* Over the flips that the daemon remembers. */
struct spread {
    int64_t median_ns;
    int64_t max_ns;
};

size_t survey_kept_flips(const struct wire_step *step);
struct spread survey_lateness(const struct wire_step *step);

/* Adds the step's threads to the array, or prints them if that is NULL. */
bool threads_show(struct survey *survey, const struct wire_step *step, json_t *array);

void causes_show(const struct wire_step *step);

/* As metrics have them: each set of labels once. Returns how many there are. */
struct labelled_cause {
    char labels[3 * NOISE_NAME_SIZE];
    int64_t taken_ns;
};
size_t causes_label(const struct wire_step *step, struct labelled_cause found[NOISE_CAUSES]);

/* The node's own counters, which need no daemon. Only root may read them. */
void counters_print(void);

void metrics_print(const struct survey *survey, bool answered);
