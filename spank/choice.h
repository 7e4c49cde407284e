/* What a step has asked for: by its option, by a variable, or by its partition's default. */
#pragma once

#include "spank/plugin.h"

struct choice {
    bool asked;
    bool by_default;
    bool is_silent;             /* that default only watches */
    struct option_value option; /* with a class's name, unless there is an obstacle */
    struct problem obstacle;    /* why the step cannot have a class, or "" */
};

/* In slurmstepd. It may read the policy, for a bounded time. */
struct choice choice_make(spank_t spank, bool is_batch_step, const struct job_facts *facts);
