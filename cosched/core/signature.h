/* A noise signature, and the value of --cosched-noise. */
#pragma once

#include "cosched/core/problem.h"
#include "cosched/core/quantity.h"

#define SIGNATURE_SYNTAX "10Hz:2500us[:poisson][:hard]"
#define NOISE_OPTION_SYNTAX SIGNATURE_SYNTAX "[,aligned][,nodes=LIST]"
#define NOISE_OPTION_MAX_LENGTH 255
#define HARD_NOISE_PERCENT 10

/* On each CPU. */
struct signature {
    int64_t gap_ns; /* from start to start; the mean, if Poisson */
    int64_t length_ns;
    bool poisson;
    bool hard; /* like an interrupt, which nothing defers */
};

struct noise_option {
    struct signature signature;
    bool aligned;
    bool on_this_node;
};

bool signature_parse(const char *text, struct signature *signature, struct problem *problem);

/* What can be simulated may still be too much to inject. */
bool signature_injectable(const struct signature *signature, struct problem *problem);

/* `node` counts the step's nodes from 0. "off" is on no node. */
bool noise_option_parse(const char *text, uint32_t node, struct noise_option *option,
                        struct problem *problem);
