/* What the user of a trial is told, by the step's first node. */
#pragma once

#include "cosched/core/option.h"
#include "cosched/wire/messages.h"
#include "spank/notices.h"

/* Puts the user's wishes into the request. */
void trial_prepare(spank_t spank, const struct option_value *option, bool is_heterogeneous,
                   struct wire_join *request);

/* Once the step is admitted. */
void trial_announce(const struct wire_join *step, bool has_trial);
void trial_conclude(const struct wire_join *step, struct notices *notices, uint32_t node_count);
